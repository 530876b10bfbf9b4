#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace gyre::detail {

/// Names the code at each address of this process, as far as it can.
/// Meson picks `symbols_libdw.cpp` or `symbols_dladdr.cpp`.
std::vector<std::string> describe_frames(const std::vector<std::uintptr_t>& addresses);

}  // namespace gyre::detail
