#pragma once

#include <gyre/http/client.hpp>
#include <http/url.hpp>
#include <net/connection_group.hpp>

#include <map>
#include <tuple>

namespace gyre::detail {

class Call;
class ClientConnection;

/// The connections of one client, and the calls that wait for them. Only its context touches it, but for
/// `make` and `options`.
///
/// An origin has `max_connections` places. A place belongs to a call while that connects, and then to the
/// connection until it closes. Calls wait only while every place is taken and none is idle, so they are
/// served in order.
class ConnectionPool final : public ConnectionGroup {
 public:
  using Key = std::tuple<bool, std::uint16_t, std::string>;

  /// It lives while any of its places is taken.
  struct Origin {
    const Key* key = nullptr;
    std::size_t places_taken = 0;
    std::size_t waiter_count = 0;
    List<Call> waiters;
    List<ClientConnection, Origin> idle;  ///< The newest is first, and the next to be used.
  };

  /// The pool closes when the last copy of this pointer has gone.
  static std::shared_ptr<ConnectionPool> make(const Context& context, http::ClientOptions options);

  ConnectionPool(const Context& context, http::ClientOptions options) noexcept
      : ConnectionGroup(context), options_(std::move(options)) {}

  [[nodiscard]] const http::ClientOptions& options() const noexcept { return options_; }

  /// It joins its context when it is first used. False once it has been closed.
  bool ensure_open();

  // For calls.

  /// Has `call` use an idle connection, connect, wait or fail.
  void admit(Call& call);
  static void stop_waiting(Call& call, Origin& origin) noexcept;

  /// `call`, which has a place, unlists itself when the future is ready.
  Future<Transport> connect(Call& call);

  /// For calls and connections. The next waiter gets it.
  void free_place(Origin& origin) noexcept;

  // For connections.

  /// It is ready for another call.
  void take_back(ClientConnection& connection) noexcept;
  void forget_if_idle(ClientConnection& connection) noexcept;

 private:
  Origin& origin_of(const Url& url);
  static Call* next_waiter(Origin& origin) noexcept;
  Future<> stop_intake() override;

  http::ClientOptions options_;
  std::map<Key, Origin, std::less<>> origins_;
  List<Call> connecting_;
  List<ClientConnection, ConnectionPool> idle_;  ///< Of all origins. The oldest is first.
  std::size_t idle_count_ = 0;
  bool has_opened_ = false;
};

/// What a call fails with once its client has been closed.
Error client_closed_error();

}  // namespace gyre::detail
