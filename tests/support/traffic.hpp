#pragma once

// What the tests of sockets and of the protocols on them share.

#include <gyre/options.hpp>

#include <string>

namespace support {

/// More than the kernel buffers for one connection, so sending it takes a reader.
inline constexpr std::size_t huge = 16UZ * 1024 * 1024;

/// Bytes of every value, in which a piece that is lost or moved shows.
std::string pattern(std::size_t size);

/// One loop, and no limit in real time that a loaded machine could reach.
gyre::RuntimeOptions patient_runtime();

}  // namespace support
