#pragma once

#include <gyre/detail/request_state.hpp>

namespace gyre::detail {

/// A message, shared by its `Message` handles. Once it has been delivered only `is_answered_` changes, so any
/// thread may use it.
class Envelope : public Cached {
 public:
  Envelope(const Envelope&) = delete;
  Envelope& operator=(const Envelope&) = delete;

  /// Fails a request that has had no answer. The last owner sees the others' claims.
  virtual ~Envelope() {
    if (reply_to.request != nullptr && !is_answered_.load(std::memory_order_relaxed)) abandon();
  }

  [[nodiscard]] virtual const std::type_info& body_type() const noexcept = 0;
  [[nodiscard]] MessageInfo info() const noexcept;

  /// True for the one caller who gets to answer. The answer travels by a queue, which orders it.
  [[nodiscard]] bool claim_answer() noexcept {
    return reply_to.request != nullptr && !is_answered_.exchange(true, std::memory_order_relaxed);
  }

  /// False if it is no request, or has had its answer. `cause` is what follows the address in the message.
  bool fail(std::error_code code, std::string_view cause, int reason = 0);

  void retain() noexcept { owners_.add(); }
  void release() noexcept {
    if (owners_.drop()) delete this;
  }

  void* body;
  std::shared_ptr<const Headers> headers;  ///< Null for none.
  ReplyTo reply_to;
  Ref<AddressName> address;  ///< Set on arrival.
  Envelope* next_waiting = nullptr;
  bool is_published = false;

 protected:
  explicit Envelope(void* contents) noexcept : body(contents) {}

 private:
  void abandon() noexcept;

  Atomic<bool> is_answered_ = false;
  OwnerCount owners_;
};

template <class Body>
class EnvelopeOf final : public Envelope {
 public:
  explicit EnvelopeOf(Body&& contents) : Envelope(std::addressof(body_)), body_(std::move(contents)) {}
  [[nodiscard]] const std::type_info& body_type() const noexcept override { return typeid(Body); }

 private:
  Body body_;
};

[[noreturn]] void throw_shared_body(const Envelope& envelope);

}  // namespace gyre::detail
