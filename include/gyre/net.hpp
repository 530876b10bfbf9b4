#pragma once

// The whole network layer.

#include <gyre/net/bytes.hpp>
#include <gyre/net/file.hpp>
#include <gyre/net/record_reader.hpp>
#include <gyre/net/resolve.hpp>
#include <gyre/net/server.hpp>
#include <gyre/net/socket.hpp>
#include <gyre/net/socket_address.hpp>
#include <gyre/net/stream.hpp>
#include <gyre/net/tcp.hpp>
#include <gyre/net/tls.hpp>
#include <gyre/net/udp.hpp>
#include <gyre/net/watch.hpp>
