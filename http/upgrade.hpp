#pragma once

#include <net/connection_group.hpp>

namespace gyre::detail {

/// A socket that has left HTTP with a 101. The new protocol's connection joins `group` at once.
struct Upgrade {
  ConnectionGroup* group;
  Transport transport;
  ByteQueue unread;  ///< What came behind the last head.
};

}  // namespace gyre::detail
