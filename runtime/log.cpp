#include <gyre/log.hpp>

#include <gyre/context.hpp>

#include <fmt/format.h>

#include <array>
#include <atomic>
#include <cstdio>
#include <mutex>

namespace gyre::log {
namespace {

using Text = fmt::memory_buffer;

std::atomic<Level> lowest_level = Level::info;  // it guards no data, so it is relaxed

struct SinkSlot {
  std::mutex mutex;
  Sink sink;
};

SinkSlot& sink_slot() {
  // Never destroyed, since a runtime may be closed by the destructor of a static object.
  static auto* const slot = new SinkSlot();
  return *slot;
}

Sink current_sink() {
  SinkSlot& slot = sink_slot();
  const std::scoped_lock lock(slot.mutex);
  return slot.sink;
}

void append_escaped(Text& line, std::string_view text) {
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if ((byte >= ' ' && byte != 0x7f) || c == '\t') {
      line.push_back(c);
    } else if (c == '\n' || c == '\r') {
      line.append(std::string_view(c == '\n' ? "\\n" : "\\r"));
    } else {
      fmt::format_to(fmt::appender(line), "\\x{:02x}", byte);
    }
  }
}

void emit(Level level, std::string_view message) {
  static constexpr std::array<std::string_view, 4> level_names{"DEBUG [", "INFO [", "WARN [", "ERROR ["};
  const std::string_view thread = thread_name();
  Text line;
  line.append(level_names.at(static_cast<std::size_t>(level)));
  append_escaped(line, thread);
  line.append(std::string_view("] "));
  const std::size_t message_start = line.size();
  append_escaped(line, message);

  if (const Sink sink = current_sink()) {
    const std::string_view whole(line.data(), line.size());
    sink({.level = level, .thread = thread, .message = whole.substr(message_start), .line = whole});
  } else {
    line.push_back('\n');
    std::fwrite(line.data(), 1, line.size(), stderr);  // one call, so that lines do not mix
  }
}

}  // namespace

Sink set_sink(Sink sink) {
  SinkSlot& slot = sink_slot();
  const std::scoped_lock lock(slot.mutex);
  return std::exchange(slot.sink, std::move(sink));
}

void set_level(Level level) noexcept { lowest_level.store(level, std::memory_order_relaxed); }

bool is_enabled(Level level) noexcept {
  return level != Level::off && level >= lowest_level.load(std::memory_order_relaxed);
}

void write(Level level, fmt::string_view format, fmt::format_args args) noexcept {
  if (!is_enabled(level)) return;
  try {
    Text message;
    try {
      fmt::vformat_to(fmt::appender(message), format, args);
    } catch (const std::exception& error) {
      fmt::format_to(fmt::appender(message), " (cannot format \"{}\": {})", format, error.what());
    }
    emit(level, {message.data(), message.size()});
  } catch (...) {  // NOLINT(bugprone-empty-catch): the log is where a failure would be reported
  }
}

}  // namespace gyre::log
