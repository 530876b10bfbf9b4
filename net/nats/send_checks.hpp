#pragma once

// NATS says that a message found nobody, but never that it found somebody. So a send is checked by a marker
// that follows it, to the send's own reply subject: if the marker comes back first, there was a consumer.

#include <gyre/promise.hpp>

#include <mutex>
#include <unordered_map>

namespace gyre::detail::nats {

/// The sends whose futures wait to hear whether there was a consumer, by number. Any thread.
class SendChecks {
 public:
  /// Gives its number, which is not zero.
  std::uint64_t add(Promise<> promise);

  /// Empty if nobody waits for it any more.
  std::optional<Promise<>> take(std::uint64_t number);

  /// No word will come, so they succeed as a send that is not checked does.
  void pass_all();

 private:
  std::mutex mutex_;
  std::unordered_map<std::uint64_t, Promise<>> waiting_;
  std::uint64_t last_number_ = 0;
};

}  // namespace gyre::detail::nats
