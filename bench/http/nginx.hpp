#pragma once

#include "bench/server/server_process.hpp"

#include <string>

namespace bench {

/// nginx as one process with no log, whose `server` block holds `directives`. `listen_options` may be `ssl`.
/// `beside_server` may be an `upstream` block.
Server nginx_server(std::string directives, std::string listen_options = {}, std::string beside_server = {});

}  // namespace bench
