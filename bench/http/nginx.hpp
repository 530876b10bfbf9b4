#pragma once

#include "bench/server/server_process.hpp"

#include <string>

namespace bench {

/// nginx as one process with no log, whose `server` block holds `directives`. `listen_options` may be `ssl`.
Server nginx_server(std::string directives, std::string listen_options = {});

}  // namespace bench
