#pragma once

#include <tests/support/process.hpp>

#include <csignal>

namespace support {

/// A line of a sample's output. One that is not from the log has only a message.
struct LogLine {
  std::string level;
  std::string thread;
  std::string message;
};

/// Where the program of a sample is.
std::string sample_path(std::string_view name);

/// A running sample. Every test ends it with `finish` or `interrupt`, which check how it went.
class Sample {
 public:
  explicit Sample(std::string_view name, Lines flags = {}, Lines variables = {});

  /// Reads on to the next line whose message holds `text`.
  LogLine wait_for(std::string_view text);

  /// Sends the signal as soon as the sample is ready for it.
  void begin_closing(int signal = SIGINT);

  /// Sends a signal now.
  void send(int signal) { process_.send(signal); }

  /// Waits for the end. Fails the test case on another ending, on a sanitizer's report, or on an error in the
  /// log of a run that should succeed.
  void finish(std::string_view ending = "exit 0");

  /// `begin_closing`, then `finish`.
  void interrupt(int signal = SIGINT);

  /// The lines read so far whose message starts with `prefix`. With no prefix, all but the warnings.
  [[nodiscard]] std::vector<LogLine> lines(std::string_view prefix = "") const;

  /// The messages of those lines.
  [[nodiscard]] Lines messages(std::string_view prefix = "") const;

  /// The threads of those lines, sorted, each once.
  [[nodiscard]] Lines threads(std::string_view prefix = "") const;

  /// The whole output, as one text.
  [[nodiscard]] std::string text() const;

 private:
  Process process_;
};

/// The number that follows `label` in `text`. Throws if there is none.
int number_after(std::string_view label, const std::string& text);

/// For what a sample shows by timing alone, which a busy machine can upset: tries ever lower speeds until
/// `shows(speed)` is true.
bool at_some_speed(const gyre::Callback<bool(int speed)>& shows);

}  // namespace support
