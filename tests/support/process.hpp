#pragma once

#include <tests/support/support.hpp>

#include <sys/types.h>

namespace support {

/// A child process, with its standard output and error as one stream of lines. Each call throws, with the
/// output so far, once the child has used up `patience`.
class Process {
 public:
  /// Starts `command`, with the `NAME=VALUE` entries of `variables` added to the environment.
  explicit Process(Lines command, Lines variables = {});
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  /// Kills the child if it is still there.
  ~Process();

  /// Waits for one more line. False at the end of the output.
  bool read_line();

  /// The lines that have been read.
  [[nodiscard]] const Lines& output() const { return output_; }

  /// Waits until the child has a handler for the signal.
  void wait_for_handler(int signal) const;

  void send(int signal) const;

  /// Reads the rest of the output and tells how the child ended: `exit 0`, `signal 2`.
  std::string wait();

  /// Fails the test case with the reason and the output.
  [[noreturn]] void fail(std::string_view reason) const;

 private:
  bool read_more();

  std::string name_;
  std::chrono::steady_clock::time_point limit_ = std::chrono::steady_clock::now() + patience;
  pid_t id_ = 0;  ///< 0 once it has been reaped, since the number may then be another's.
  int pipe_ = -1;
  std::string unread_;
  Lines output_;
};

}  // namespace support
