#pragma once

#include <nats/nats.h>

#include <string>

namespace gyre::detail::nats {

/// Has each connection log in with what the `.creds` file holds by then. `path` outlives the connections.
natsStatus use_credentials_file(natsOptions& options, const std::string& path) noexcept;

}  // namespace gyre::detail::nats
