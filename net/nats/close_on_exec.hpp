#pragma once

#include <net/nats/client.hpp>

namespace gyre::detail::nats {

/// Keeps the socket that the connection has now from the programs that the host starts. A child that held it
/// would keep a dead node's subscriptions alive, and with them a share of the sends and requests.
void close_on_exec(natsConnection& connection);

}  // namespace gyre::detail::nats
