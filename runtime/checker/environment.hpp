#pragma once

#include <gyre/options.hpp>

namespace gyre::detail {

/// Lets the `GYRE_CHECKER` variables override the options. Throws, naming any that cannot be read.
void apply_environment(CheckerOptions& options);

}  // namespace gyre::detail
