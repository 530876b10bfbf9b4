#pragma once

#include <gyre/detail/request_state.hpp>

#include <mutex>
#include <unordered_map>

namespace gyre::detail::nats {

class Channel;

/// This node's requests that have no outcome yet, by number. Whoever takes one out must answer it. Any
/// thread.
class Requests {
 public:
  struct Pending {
    ReplyTo reply_to;
    const Channel* channel;
    bool is_sent = false;
  };

  /// Gives its number.
  std::uint64_t add(ReplyTo reply_to, const Channel& channel);

  /// False if nobody waits for it any more.
  bool mark_sent(std::uint64_t number);

  std::optional<Pending> take(std::uint64_t number);
  std::vector<Pending> take_all_sent();

 private:
  std::mutex mutex_;
  std::unordered_map<std::uint64_t, Pending> pending_;
  std::uint64_t last_number_ = 0;
};

}  // namespace gyre::detail::nats
