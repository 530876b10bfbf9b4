#include <http/client/connection_pool.hpp>

#include <http/client/client_connection.hpp>
#include <net/connector.hpp>

#include <fmt/format.h>

namespace gyre::detail {

Error client_closed_error() { return {Errc::closed, "the client has been closed"}; }

std::shared_ptr<ConnectionPool> ConnectionPool::make(const Context& context, http::ClientOptions options) {
  const auto pool = std::make_shared<ConnectionPool>(context, std::move(options));
  // If the task is refused, the context is ending, and has closed the pool.
  return {pool.get(), [pool](ConnectionPool*) { pool->context().submit([pool] { pool->close(); }); }};
}

bool ConnectionPool::ensure_open() {
  has_opened_ = has_opened_ || open(Kind::other);
  return has_opened_ && !is_closing();
}

ConnectionPool::Origin& ConnectionPool::origin_of(const Url& url) {
  const auto key = std::tie(url.is_secure, url.port, url.host);
  auto entry = origins_.find(key);
  if (entry == origins_.end()) {
    entry = origins_.try_emplace(key).first;
    entry->second.key = &entry->first;
  }
  return entry->second;
}

void ConnectionPool::admit(Call& call) {
  if (!ensure_open()) return call.refuse_with(client_closed_error());
  const Url& url = call.request().url();
  Origin* origin = &origin_of(url);
  while (!origin->idle.empty()) {
    ClientConnection* connection = &*origin->idle.begin();
    // The loop may not have seen the server's close yet, and this request has only one try.
    if (!call.request().can_be_retried()) connection->look_for_close();
    if (connection->is_open()) {
      forget_if_idle(*connection);
      return call.send_on(*connection);
    }
    origin = &origin_of(url);  // it may have gone with that connection
  }
  if (origin->places_taken < options_.max_connections) {
    ++origin->places_taken;
    if (idle_count_ >= options_.max_idle && !idle_.empty()) (*idle_.begin()).drain();
    return call.connect(*origin);
  }
  if (origin->waiter_count == options_.max_waiters) {
    return call.refuse_with(
        Error(Errc::overloaded, fmt::format("all {} connections are busy, and {} calls are waiting for them",
                                            options_.max_connections, options_.max_waiters)));
  }
  ++origin->waiter_count;
  origin->waiters.push_back(call);
  call.wait(*origin);
}

void ConnectionPool::stop_waiting(Call& call, Origin& origin) noexcept {
  call.Listed<Call>::unlist();
  --origin.waiter_count;
}

Call* ConnectionPool::next_waiter(Origin& origin) noexcept {
  if (origin.waiters.empty()) return nullptr;
  Call& call = *origin.waiters.begin();
  stop_waiting(call, origin);
  return &call;
}

Future<Transport> ConnectionPool::connect(Call& call) {
  if (is_closing()) return client_closed_error();
  connecting_.push_back(call);
  const Url& url = call.request().url();
  return open_transport(handle(), {.port = url.port,
                                   .host = url.host,
                                   .path = options_.path,
                                   .tls = url.is_secure ? std::optional(options_.tls) : std::nullopt,
                                   .socket = options_.socket,
                                   .timeout = options_.connect_timeout});
}

void ConnectionPool::free_place(Origin& origin) noexcept {
  if (Call* call = next_waiter(origin)) return call->connect(origin);
  if (--origin.places_taken == 0) origins_.erase(origins_.find(*origin.key));
}

void ConnectionPool::take_back(ClientConnection& connection) noexcept {
  if (Call* call = next_waiter(connection.origin())) return call->send_on(connection);
  connection.origin().idle.push_front(connection);
  idle_.push_back(connection);
  ++idle_count_;
}

void ConnectionPool::forget_if_idle(ClientConnection& connection) noexcept {
  if (!connection.Listed<Origin>::is_listed()) return;
  connection.Listed<Origin>::unlist();
  connection.Listed<ConnectionPool>::unlist();
  --idle_count_;
}

// Those that wait fail in turn, as each is given a place.
Future<> ConnectionPool::stop_intake() {
  while (Call* call = connecting_.pop_front()) call->stop(call->request().named(client_closed_error()));
  return {};
}

}  // namespace gyre::detail
