#pragma once

#include <gyre/net.hpp>
#include <tests/support/client.hpp>
#include <tests/support/support.hpp>
#include <tests/support/traffic.hpp>

#include <deque>

namespace support {

inline gyre::Future<> echo(gyre::net::Socket socket) { return gyre::net::pipe(socket, socket); }

/// A runtime on a manual clock, with one verticle. Declare clients after it.
class Host {
 public:
  explicit Host(ContextKind kind = ContextKind::loop, gyre::RuntimeOptions options = patient_runtime())
      : runtime(with_clock(std::move(options))), context(deploy_context(runtime, kind)) {
    context.on_exception([this](const gyre::Error& error) { failures.add(error.what()); });
  }

  template <class F>
  [[nodiscard]] int serve(F handler, gyre::net::ServerOptions options = {}) {
    server = gyre::net::serve(context, std::move(options), std::move(handler)).get();
    return server.port();
  }

  /// Starts a server whose sockets go to `accepted`.
  [[nodiscard]] int listen(gyre::net::ServerOptions options = {}) {
    const auto keep = [this](const gyre::net::Socket& socket) {
      const std::scoped_lock lock(mutex_);
      accepted_.push_back(socket);
    };
    return serve(keep, std::move(options));
  }

  /// Waits for the next of them.
  gyre::net::Socket accepted() {
    REQUIRE(eventually([this] { return waiting() > 0; }));
    const std::scoped_lock lock(mutex_);
    gyre::net::Socket socket = std::move(accepted_.front());
    accepted_.pop_front();
    return socket;
  }

  std::size_t waiting() {
    const std::scoped_lock lock(mutex_);
    return accepted_.size();
  }

  [[nodiscard]] gyre::Future<gyre::net::Socket> connect(gyre::net::ConnectOptions options) const {
    return gyre::net::connect(context, std::move(options));
  }

  /// Calls `function` on the context, and waits for its outcome.
  template <class F>
  auto run(F function) const {
    return context.spawn(std::move(function)).get();
  }

  [[nodiscard]] gyre::Future<std::string> read_all(const gyre::net::Reader& reader) const {
    return context.spawn([reader] { return reader.read_all(4 * huge); });
  }

  /// The next piece; empty at the end.
  [[nodiscard]] gyre::Future<std::string> read(const gyre::net::Reader& reader) const {
    return context.spawn([reader]() -> gyre::Future<std::string> {
      co_return (co_await reader.read()).value_or(gyre::net::Bytes()).to_string();
    });
  }

  /// Writes `text` and ends, and gives all that comes back.
  [[nodiscard]] gyre::Future<std::string> exchange(const gyre::net::Socket& socket,
                                                   std::string_view text) const {
    socket.end(text);
    return read_all(socket);
  }

  /// Waits until the runtime has nothing left to do.
  void settle() const { clock.advance(std::chrono::seconds(0)); }

 private:
  [[nodiscard]] gyre::RuntimeOptions with_clock(gyre::RuntimeOptions options) const {
    options.clock = clock;
    return options;
  }

  // The runtime comes last, so that these outlive its handlers.
  std::mutex mutex_;
  std::deque<gyre::net::Socket> accepted_;

 public:
  Journal failures;  ///< What reached the exception handler.
  gyre::ManualClock clock;
  gyre::Runtime runtime;
  gyre::Context context;
  gyre::net::Server server;  ///< The latest.
};

}  // namespace support
