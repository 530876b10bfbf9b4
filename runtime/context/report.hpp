#pragma once

#include <gyre/detail/this_thread.hpp>

#include <string_view>

namespace gyre::detail {

/// As `report`. If the failure goes to the log, its line also names the `work` that failed.
void report(ContextCore* context, const Error& error, std::string_view work) noexcept;

}  // namespace gyre::detail
