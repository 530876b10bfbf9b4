#pragma once

namespace gyre::detail {

/// Catches the first SIGINT or SIGTERM for as long as any object of this class lives, and leaves a second one
/// to its default action. When the last object goes, both signals get back the action that they had.
class StopSignals {
 public:
  StopSignals();
  StopSignals(const StopSignals&) = delete;
  StopSignals& operator=(const StopSignals&) = delete;
  ~StopSignals();

  /// Readable once the signal has come.
  [[nodiscard]] int descriptor() const noexcept { return signalled_; }

 private:
  int signalled_;
};

}  // namespace gyre::detail
