#pragma once

#include <gyre/net/tcp.hpp>
#include <net/transport.hpp>

namespace gyre::detail {

/// Resolves, connects and shakes hands, within the options' timeout. A failure names the target. On
/// `context`.
Future<Transport> open_transport(Context context, net::ConnectOptions options);

}  // namespace gyre::detail
