#pragma once

#include <gyre/context.hpp>
#include <gyre/net/socket_address.hpp>

#include <vector>

namespace gyre::detail {

/// The addresses of a numeric host or a name; at least one. A name is looked up off the loops and off the
/// users' pools.
Future<std::vector<net::SocketAddress>> resolve(const Context& context, std::string host, std::uint16_t port);

}  // namespace gyre::detail
