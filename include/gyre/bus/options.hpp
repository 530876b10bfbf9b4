#pragma once

#include <gyre/callback.hpp>
#include <gyre/clock.hpp>
#include <gyre/detail/access.hpp>
#include <gyre/detail/same_type.hpp>
#include <gyre/result.hpp>

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <typeinfo>
#include <vector>

namespace gyre {

/// Named texts that travel with a message, in order. Names match exactly. A plain value, for any thread.
class Headers {
 public:
  /// A name and its value.
  using Entry = std::pair<std::string, std::string>;

  Headers() noexcept = default;

  /// Of entries with one name, the last counts.
  Headers(std::initializer_list<Entry> entries);

  /// Sets a header, in place of any with that name.
  void set(std::string name, std::string value);

  /// The view lives until the headers change.
  [[nodiscard]] std::optional<std::string_view> get(std::string_view name) const noexcept;

  /// Whether there are none.
  [[nodiscard]] bool empty() const noexcept { return entries_.empty(); }

  /// For iterating over the entries.
  [[nodiscard]] auto begin() const noexcept { return entries_.begin(); }
  [[nodiscard]] auto end() const noexcept { return entries_.end(); }

 private:
  std::vector<Entry> entries_;
};

/// The settings of one `send`, `publish` or `request`.
struct SendOptions {
  Headers headers = {};
  /// How long a request waits for its reply, and a send or publish for room.
  Duration timeout = std::chrono::seconds(30);
};

/// The settings of a consumer.
struct ConsumerOptions {
  /// How many messages a coroutine handler may have in hand at once.
  int concurrency = 1;
  /// With this many messages waiting, senders' futures wait for room.
  std::size_t mark = 1024;
  /// With this many waiting, more are refused with `Errc::overloaded`.
  std::size_t limit = 1'048'576;
  /// Is told how many published messages were refused, after those that came before them. By default it is
  /// logged.
  Callback<void(std::size_t)> on_missed = {};
};

/// How a message was sent.
enum class MessageKind : std::uint8_t { send, publish, request };

/// What a hook sees of a message of any type. It lives until the hook returns.
struct MessageInfo {
  std::string_view address;
  MessageKind kind;
  const Headers& headers;
};

/// Hooks for tracing and metrics, each of which may be left out. They run on many threads at once, in the
/// order in which they were added. What one throws is reported, unless it is `on_send`.
struct Interceptor {
  /// On the sender's thread, once for each message. It may change the headers, or throw to fail the call.
  Callback<void(const MessageInfo&, Headers&)> on_send = {};
  /// On the consumer's context, before its handler.
  Callback<void(const MessageInfo&)> on_deliver = {};
  /// On the consumer's context, once its handler has ended, with what that threw.
  Callback<void(const MessageInfo&, const Result<>&)> on_handled = {};
  /// On the requester's context, once a request that was accepted has its reply or has failed.
  Callback<void(const MessageInfo&, const Result<>&)> on_reply = {};
};

/// A message that was sent or published and accepted, and whose consumer has gone. It lives until the hook
/// returns.
class DeadLetter {
 public:
  /// Its address, kind and headers.
  [[nodiscard]] const MessageInfo& info() const noexcept { return info_; }

  /// Its body, or null if that is not a `Body`.
  template <class Body>
  [[nodiscard]] const Body* body() const noexcept {
    return detail::is_same_type(type_, typeid(Body)) ? static_cast<const Body*>(body_) : nullptr;
  }

 private:
  friend struct detail::Access;
  DeadLetter(const MessageInfo& info, const void* body, const std::type_info& type) noexcept
      : info_(info), body_(body), type_(type) {}

  MessageInfo info_;
  const void* body_;
  const std::type_info& type_;
};

}  // namespace gyre
