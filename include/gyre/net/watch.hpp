#pragma once

#include <gyre/net/stream.hpp>

namespace gyre::net {

/// A handle that tells when someone else's descriptor is ready, so that a library such as libpq can run on a
/// context. Readiness is a hint, and an error or a hang-up counts: the caller's next read or write finds out.
///
/// It watches a duplicate. So the original may be closed at any time, but what that refers to stays open
/// until the watch has closed too. Dropping the last handle closes it, unless it has a handler.
class Watch {
 public:
  /// Throws if `descriptor` is not open, or is a file on a disk, which is always ready. On `context`.
  Watch(const Context& context, int descriptor);

  /// Ready when there is something to read. One may wait at a time. On its context.
  [[nodiscard]] Future<> readable() const;

  /// Ready when there is room to write. On its context.
  [[nodiscard]] Future<> writable() const;

  /// Calls `handler()` for as long as there is something to read, in place of `readable`. If it returns a
  /// future, the next call waits for that. If it fails, the watch closes. On its context.
  template <class F>
  void on_readable(F handler) const {
    static_assert(std::is_invocable_v<F&>, "the handler takes no parameters");
    state_.on_data([handler = std::move(handler)](std::string_view /*none*/) mutable { return handler(); });
  }

  /// Holds the handler back until `resume`. On its context.
  void pause() const { state_.pause(); }
  void resume() const { state_.resume(); }

  /// Stops watching, and fails what waits with `Errc::closed`. Any thread.
  void close() const { state_.close(); }

 private:
  Reader state_;
};

}  // namespace gyre::net
