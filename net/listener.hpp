#pragma once

#include <gyre/context.hpp>
#include <net/system_calls.hpp>

namespace gyre::detail {

class SharedPort;

/// One server's share of a listening socket. There is one socket for each address, and its connections are
/// dealt in turn to the servers that share it. Only the server's context touches this.
class Listener : public std::enable_shared_from_this<Listener> {
 public:
  struct Options {
    std::string host;
    int port;
    /// Whether other deployments that also say so may share the port. The instances of one always do.
    bool shared;
  };

  using Handler = Callback<void(AcceptedSocket)>;

  /// `handler` runs on `context`.
  Listener(Context context, Handler handler) : context_(std::move(context)), handler_(std::move(handler)) {}

  /// Whatever the outcome, `close` must follow.
  Future<> open(Options options);

  /// Any thread.
  [[nodiscard]] const net::SocketAddress& address() const noexcept { return address_; }

  /// Its handler is not called again. If it was the last to share the port, that is free when the future is
  /// ready.
  Future<> close();

 private:
  friend class SharedPort;

  Context context_;
  Handler handler_;
  net::SocketAddress
      wanted_;  ///< Like `is_shared_`, written before it joins a port, for those that join later.
  bool is_shared_ = false;
  net::SocketAddress address_;
  std::shared_ptr<SharedPort> port_;  ///< Null once it has closed.
};

}  // namespace gyre::detail
