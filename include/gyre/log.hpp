#pragma once

// One line for each message, `INFO [gyre-loop-0] tick`, to a sink that the whole process shares.
// Any thread may call anything here.

#include <gyre/callback.hpp>

#include <fmt/core.h>

#include <cstdint>
#include <string_view>

namespace gyre::detail {

template <class FormatString>
fmt::string_view text_of(const FormatString& format) noexcept {
#if FMT_VERSION >= 100000
  return format.get();
#else
  return format;
#endif
}

}  // namespace gyre::detail

namespace gyre::log {

/// How much a message matters. `off` is only for `set_level`.
enum class Level : std::uint8_t { debug, info, warn, error, off };

/// One message. Its views live until the sink returns.
struct Record {
  Level level;
  std::string_view thread;
  /// Control characters are escaped, so that users' text cannot start a line of its own.
  std::string_view message;
  /// All three as the default sink writes them, without the line's end.
  std::string_view line;
};

/// Runs on the thread that logs, so on several at once. What it throws is ignored.
using Sink = Callback<void(const Record&)>;

/// Replaces the sink and gives the old one, which may still be finishing calls on other threads.
/// An empty sink stands for the default, which writes to standard error.
Sink set_sink(Sink sink);

/// Drops the messages below `level`. The default is `info`.
void set_level(Level level) noexcept;

/// Whether a message of this level would be logged.
[[nodiscard]] bool is_enabled(Level level) noexcept;

/// Logs a message that is formatted from erased arguments. Never throws.
void write(Level level, fmt::string_view format, fmt::format_args args) noexcept;

/// Logs detail that is hidden by default.
template <class... Args>
void debug(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::debug, detail::text_of(format), fmt::make_format_args(args...));
}

/// Logs ordinary progress.
template <class... Args>
void info(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::info, detail::text_of(format), fmt::make_format_args(args...));
}

/// Logs something that needs attention.
template <class... Args>
void warn(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::warn, detail::text_of(format), fmt::make_format_args(args...));
}

/// Logs a failure.
template <class... Args>
void error(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::error, detail::text_of(format), fmt::make_format_args(args...));
}

}  // namespace gyre::log
