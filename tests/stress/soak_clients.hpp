#pragma once

#include <tests/stress/soak.hpp>

#include <memory>

namespace soak {

/// What the clients have done, and what the judge tells them. Any thread.
struct Books {
  Ledger sent;
  /// Those that got the right answer, or that the client itself gave up on as planned.
  Ledger completed;
  /// Those whose connection closed while its site was being replaced. None may have reached a handler.
  Ledger turned_away;

  std::atomic<std::uint64_t> redeploys_begun = 0;
  std::atomic<std::uint64_t> redeploys_ended = 0;
  std::atomic<bool> is_pausing = false;
};

/// The crowd, whose connections stay open from first to last, and the visitors, who come and go. Each future
/// that they give fails at the first wrong answer or unexplained error.
class Clients {
 public:
  using Work = std::vector<gyre::Future<>>;

  /// `books` and the clients must outlive the runtime's closing.
  static std::unique_ptr<Clients> make(gyre::Runtime& runtime, Books& books, const Ports& ports,
                                       const gyre::net::ClientTls& tls);
  virtual ~Clients() = default;

  /// Opens the crowd's connections, with one request on each.
  virtual Work gather(std::size_t connections) = 0;

  /// Everyone makes at least one request, and goes on until the books say to pause. Then the visitors leave.
  virtual Work run() = 0;

  /// Waits for the servers to close the crowd's WebSockets in good order.
  virtual Work await_farewell() = 0;
};

}  // namespace soak
