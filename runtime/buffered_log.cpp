#include <gyre/buffered_log.hpp>

#include <gyre/error.hpp>
#include <runtime/loop/time_source.hpp>
#include <runtime/os/system.hpp>

#include <fmt/format.h>
#include <poll.h>
#include <pthread.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <condition_variable>
#include <csignal>
#include <cstring>
#include <thread>

namespace gyre::detail {
namespace {

/// What stands before a line in the buffer. The thread's name and the line follow it.
struct Entry {
  std::uint64_t dropped_before;
  std::size_t thread_size;
  std::size_t line_size;
  std::size_t message_size;  ///< The message is the end of the line.
  log::Level level;
};

/// Not through `stderr`, whose lock a stalled write would keep from the host, even at its exit.
void write_to_standard_error(std::string_view text) noexcept {
  while (!text.empty()) {
    const ssize_t written = ::write(STDERR_FILENO, text.data(), text.size());
    if (written >= 0) {
      text.remove_prefix(static_cast<std::size_t>(written));
    } else if (errno == EAGAIN) {
      pollfd output{.fd = STDERR_FILENO, .events = POLLOUT, .revents = 0};
      ::poll(&output, 1, -1);
    } else if (errno != EINTR) {
      return;
    }
  }
}

}  // namespace

/// Two buffers: those who log fill one while the thread empties the other.
class LogBuffer : public std::enable_shared_from_this<LogBuffer> {
 public:
  explicit LogBuffer(const log::BufferOptions& options) : options_(options) {
    for (std::string* buffer : {&filling_, &emptying_}) {
      buffer->resize(options.capacity);  // touches the pages, so that no line has to
      buffer->clear();
    }
  }

  void start() {
    const std::scoped_lock lock(mutex_);
    try {
      thread_ = std::thread([self = shared_from_this()] { self->pass_lines_on(); });
    } catch (const std::system_error& error) {
      throw Error::from_errno(error.code().value(), "start thread gyre-log");
    }
    next_ = log::set_sink([self = shared_from_this()](const log::Record& record) { self->add(record); });
  }

  void stop() noexcept {
    // Lines go on being buffered while it flushes, so that none overtakes an earlier one.
    const TimePoint limit = after(real_now(), options_.patience);
    const bool is_flushed = flush(limit);
    log::set_sink(next_);
    std::unique_lock lock(mutex_);
    is_stopping_ = true;
    has_lines_.notify_one();
    lock.unlock();
    if (is_flushed && flush(limit)) {
      thread_.join();
    } else {
      thread_.detach();
    }
  }

  bool flush(TimePoint limit) {
    std::unique_lock lock(mutex_);
    const std::uint64_t wanted = lines_seen_;
    return has_passed_on_.wait_until(lock, limit, [&] { return lines_done_ >= wanted; });
  }

  [[nodiscard]] std::uint64_t dropped() const noexcept { return dropped_ever_.load(); }

 private:
  void add(const log::Record& record) {
    std::unique_lock lock(mutex_);
    if (is_stopping_) {  // the caller took this sink before it was replaced
      lock.unlock();
      return next_ ? next_(record) : write_to_standard_error(fmt::format("{}\n", record.line));
    }
    ++lines_seen_;
    if (sizeof(Entry) + record.thread.size() + record.line.size() > options_.capacity - filling_.size()) {
      ++dropped_;
      ++dropped_ever_;
    } else {
      const Entry entry{.dropped_before = std::exchange(dropped_, 0),
                        .thread_size = record.thread.size(),
                        .line_size = record.line.size(),
                        .message_size = record.message.size(),
                        .level = record.level};
      filling_.append(reinterpret_cast<const char*>(&entry), sizeof entry)
          .append(record.thread)
          .append(record.line);
    }
    const bool must_wake = std::exchange(is_asleep_, false);
    lock.unlock();
    if (must_wake) has_lines_.notify_one();
  }

  void pass_lines_on() noexcept {
    set_system_thread_name("gyre-log");
    sigset_t broken_pipe{};
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    ::pthread_sigmask(SIG_BLOCK, &broken_pipe, nullptr);

    std::unique_lock lock(mutex_);
    while (lines_done_ < lines_seen_ || !is_stopping_) {
      if (lines_done_ == lines_seen_) {
        // While lines keep coming it looks by itself, and spares those who log the call that wakes it.
        has_lines_.wait_for(lock, std::chrono::milliseconds(1));
        is_asleep_ = true;
        has_lines_.wait(lock, [this] { return lines_done_ < lines_seen_ || is_stopping_; });
        is_asleep_ = false;
      }
      filling_.swap(emptying_);
      const std::uint64_t lines = lines_seen_;
      const std::uint64_t dropped_after = std::exchange(dropped_, 0);
      lock.unlock();
      empty_buffer(dropped_after);
      lock.lock();
      lines_done_ = lines;
      has_passed_on_.notify_all();
    }
  }

  void empty_buffer(std::uint64_t dropped_after) noexcept {
    for (std::string_view rest = emptying_; !rest.empty();) {
      Entry entry{};
      std::memcpy(&entry, rest.data(), sizeof entry);
      const std::string_view thread = rest.substr(sizeof entry, entry.thread_size);
      const std::string_view line = rest.substr(sizeof entry + entry.thread_size, entry.line_size);
      rest.remove_prefix(sizeof entry + entry.thread_size + entry.line_size);
      tell_of_gap(entry.dropped_before);
      pass_on({.level = entry.level,
               .thread = thread,
               .message = line.substr(line.size() - entry.message_size),
               .line = line});
    }
    tell_of_gap(dropped_after);
    write_gathered();
    emptying_.clear();
  }

  void tell_of_gap(std::uint64_t lines) noexcept {
    if (lines == 0) return;
    constexpr std::string_view head = "WARN [gyre-log] ";
    const std::string line =
        fmt::format("{}{} lines were dropped: they did not fit in the log's buffer", head, lines);
    pass_on({.level = log::Level::warn,
             .thread = "gyre-log",
             .message = std::string_view(line).substr(head.size()),
             .line = line});
  }

  void pass_on(const log::Record& record) noexcept {
    try {
      if (next_) return next_(record);
      // Up to this size, a pipe does not mix a write with those of other processes.
      if (gathered_.size() + record.line.size() >= PIPE_BUF) write_gathered();
      gathered_.append(record.line).push_back('\n');
    } catch (...) {  // NOLINT(bugprone-empty-catch): the log is where a failure would be reported
    }
  }

  void write_gathered() noexcept {
    write_to_standard_error(gathered_);
    gathered_.clear();
  }

  log::BufferOptions options_;
  log::Sink next_;
  std::thread thread_;
  std::atomic<std::uint64_t> dropped_ever_ = 0;

  // The thread's.
  std::string emptying_;
  std::string gathered_;

  std::mutex mutex_;
  std::condition_variable has_lines_;
  std::condition_variable has_passed_on_;
  std::string filling_;
  std::uint64_t lines_seen_ = 0;  ///< With those that were dropped.
  std::uint64_t lines_done_ = 0;
  std::uint64_t dropped_ = 0;  ///< Since the last line that fitted.
  bool is_asleep_ = false;
  bool is_stopping_ = false;
};

}  // namespace gyre::detail

namespace gyre::log {

BufferedSink::BufferedSink(BufferOptions options) {
  if (options.capacity < 1024) {
    throw Error(
        Errc::invalid_argument,
        fmt::format("buffered log: the capacity must be at least 1024 bytes, not {}", options.capacity));
  }
  state_ = std::make_shared<detail::LogBuffer>(options);
  state_->start();
}

BufferedSink::~BufferedSink() { state_->stop(); }

bool BufferedSink::flush(Duration limit) const {
  return state_->flush(detail::after(detail::real_now(), limit));
}

std::uint64_t BufferedSink::dropped() const noexcept { return state_->dropped(); }

}  // namespace gyre::log
