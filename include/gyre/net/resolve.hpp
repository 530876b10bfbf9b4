#pragma once

#include <gyre/context.hpp>
#include <gyre/net/socket_address.hpp>

#include <vector>

namespace gyre::net {

/// The addresses of a name or a numeric host, at least one, in the system's order of preference. A name goes
/// to the system's resolver on a thread of its own, which neither a cancellation nor a closing runtime waits
/// for. An unknown name fails with `Errc::not_found`. Any thread.
[[nodiscard]] Future<std::vector<SocketAddress>> resolve(const Context& context, std::string_view host,
                                                         int port);

}  // namespace gyre::net
