#pragma once

// A runtime that moves only when it is told to, and the far ends of its connections. A Unix socket hands its
// bytes over within the call, so each piece is read by itself, and nothing is ever waited for.

#include <gyre/host_loop.hpp>
#include <gyre/runtime.hpp>
#include <runtime/os/descriptor.hpp>
#include <tests/fuzz/fuzz.hpp>
#include <tests/support/folder.hpp>

namespace fuzz {

/// Its clock stands still. A failure that reaches its exception handler ends the process.
class Rig {
 public:
  Rig();

  [[nodiscard]] const gyre::Context& context() const { return context_; }

  /// A path for a socket.
  [[nodiscard]] std::string path(std::string_view name) const { return folder_ / name; }

  /// Runs turns until none is due.
  void settle();

  /// Settles, and requires that no connection is left.
  void require_no_connections();

  /// Runs turns until `future` is ready.
  template <class T>
  T wait(gyre::Future<T> future) {
    return loop_.run_until(std::move(future));
  }

 private:
  support::Folder folder_;
  gyre::HostLoop loop_;
  gyre::Runtime runtime_;
  gyre::Context context_;
};

/// The end of a connection that the target holds.
class Peer {
 public:
  Peer(Rig& rig, gyre::detail::Descriptor socket) : rig_(&rig), socket_(std::move(socket)) {}
  static Peer connect(Rig& rig, const std::string& path);

  /// @{ Each lets the library do all that follows from it, and collects what that sends.
  void send(std::string_view piece);
  void send_each(const Pieces& pieces);
  void finish();
  void collect();
  /// @}

  /// What has come since the last call.
  std::string take_received() { return std::exchange(received_, {}); }

  /// Whether the library has ended its side.
  [[nodiscard]] bool has_ended() const { return has_ended_; }

 private:
  Rig* rig_;
  gyre::detail::Descriptor socket_;
  std::string received_;
  bool has_ended_ = false;
};

/// What the library's clients connect to.
class Listener {
 public:
  explicit Listener(Rig& rig);

  [[nodiscard]] const std::string& path() const { return path_; }

  /// None if nobody has connected, once the loop has settled.
  [[nodiscard]] std::optional<Peer> accept() const;

 private:
  Rig* rig_;
  std::string path_;
  gyre::detail::Descriptor socket_;
};

}  // namespace fuzz
