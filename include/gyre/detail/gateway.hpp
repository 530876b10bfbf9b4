#pragma once

// The bus's one way out of its process.
//
// An address with a gateway has two routes. The one that senders find is always empty, so they reach the
// gateway on the path that would otherwise end in "no consumer", and other addresses pay nothing for it. The
// consumers stand on the second route, which only the gateway's `inward_key` finds.

#include <gyre/callback.hpp>
#include <gyre/detail/envelope.hpp>

namespace gyre::detail {

/// Carries all messages of one address, also those for consumers in this process. Any thread.
class Gateway {
 public:
  explicit Gateway(const AddressKey& key)
      : key_(key), inward_key_(key), name_(Ref<AddressName>::adopt(new AddressName(key.name))) {
    inward_key_.hash = ~key.hash;
  }
  Gateway(const Gateway&) = delete;
  Gateway& operator=(const Gateway&) = delete;
  virtual ~Gateway() = default;

  [[nodiscard]] const AddressKey& key() const noexcept { return key_; }
  [[nodiscard]] const AddressKey& inward_key() const noexcept { return inward_key_; }
  [[nodiscard]] const Ref<AddressName>& name() const noexcept { return name_; }

  /// Takes a send or publish. The future belongs to `home`, and waits at most `timeout` for room.
  virtual Future<> carry(const Envelope& message, MessageKind kind, ContextCore& home, Duration timeout) = 0;

  /// Takes a request, and gives what must be called once its future has an outcome.
  virtual Callback<void()> ask(const Envelope& message, ReplyTo reply_to) = 0;

  /// The first consumer has come, or the last has gone. Called under the lock of the routes.
  virtual void set_has_consumers(bool has_consumers) = 0;

  /// Ready once other processes can reach the consumers that there are now.
  virtual Future<> when_reachable(ContextCore& home) = 0;

 private:
  AddressKey key_;
  AddressKey inward_key_;
  Ref<AddressName> name_;
};

}  // namespace gyre::detail
