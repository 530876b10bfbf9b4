#pragma once

#include <nats/nats.h>

#include <string>

namespace gyre::detail::nats {

/// Has each connection log in with what the `.creds` file holds by then. `path` outlives the connections.
natsStatus use_credentials_file(natsOptions& options, const std::string& path) noexcept;

/// Whether, since the last call, a login on this thread was given up over its nonce, as one in 256 is.
bool take_declined_nonce() noexcept;

}  // namespace gyre::detail::nats
