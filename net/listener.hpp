#pragma once

#include <gyre/context.hpp>
#include <net/system_calls.hpp>

#include <atomic>

namespace gyre::detail {

class SharedPort;

/// One server's share of a listening socket. There is one socket for each address, and its connections are
/// dealt in turn to the servers that share it. Only the server's context touches this.
class Listener : public std::enable_shared_from_this<Listener> {
 public:
  /// As in `net::ServerOptions`.
  struct Options {
    std::string host;
    int port;
    std::string path;
    net::ListenOptions listen;
    std::size_t max_connections;
  };

  using Handler = Callback<void(AcceptedSocket)>;

  /// `handler` runs on `context`.
  Listener(Context context, Options options, Handler handler)
      : context_(std::move(context)), options_(std::move(options)), handler_(std::move(handler)) {}

  /// Whatever the outcome, `close` must follow.
  Future<> open();

  // Any thread, once it is open.
  [[nodiscard]] const net::SocketAddress& address() const noexcept { return address_; }
  [[nodiscard]] int descriptor() const noexcept { return descriptor_.load(std::memory_order_relaxed); }
  [[nodiscard]] std::string describe() const;

  /// Due once for each call of the handler.
  void on_connection_closed() noexcept;

  /// Its handler is not called again. If it was the last to share the port, that is free when the future is
  /// ready.
  Future<> close();

 private:
  friend class SharedPort;

  [[nodiscard]] bool is_capped() const noexcept { return options_.max_connections != SIZE_MAX; }

  Context context_;
  const Options options_;
  Handler handler_;
  net::SocketAddress address_;
  std::atomic<int> descriptor_ = -1;  ///< Relaxed: the future of `open` orders it with the rest.
  std::shared_ptr<SharedPort> port_;  ///< Null once it has closed.

  // Guarded by the lock of the runtime's ports.
  Endpoint wanted_;
  std::size_t connections_ = 0;  ///< With those on their way. Counted only under a cap.
};

}  // namespace gyre::detail
