#pragma once

#include "bench/server/channel.hpp"

#include <string>

namespace bench {

/// Makes a key and a certificate in memory, and gives a path at which this process can read both.
std::string make_identity();

/// TLS 1.3 with AES-128-GCM. It trusts any server.
std::unique_ptr<Channel> connect_tls(std::uint16_t port);

}  // namespace bench
