#pragma once

#include <gyre/nats.hpp>

#include <array>
#include <mutex>

namespace gyre::detail::nats {

/// Counts the messages that were lost, and logs them: of each cause the first at once, and then at most one
/// line a second. Any thread.
class Losses : public std::enable_shared_from_this<Losses> {
 public:
  enum class Cause : std::uint8_t { no_consumer, overloaded, undecodable, unsent };

  /// `context` keeps the time until `close`.
  Losses(std::string cluster, Context context) noexcept
      : cluster_(std::move(cluster)), context_(std::move(context)) {}

  void add(Cause cause, std::string_view story, std::uint64_t count = 1) noexcept;

  /// Logs what is held back. Later losses are logged one by one.
  void close() noexcept;

  void read_into(gyre::nats::Status& status);

 private:
  struct Account {
    std::uint64_t total = 0;
    std::uint64_t unlogged = 0;
    std::string last_story;
    bool is_resting = false;
  };

  void log_unlogged(Account& account, std::unique_lock<std::mutex> lock) noexcept;

  std::string cluster_;
  std::mutex mutex_;
  std::optional<Context> context_;
  std::array<Account, 4> accounts_;
};

}  // namespace gyre::detail::nats
