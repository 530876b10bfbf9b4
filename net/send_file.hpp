#pragma once

#include <net/system_calls.hpp>

namespace gyre::detail {

/// Sends `size` bytes of `file`, from `offset`, without copying them. It waits for the disk, but for the
/// socket only a millisecond for each 512 KiB that it has sent, and raises no SIGPIPE. Whatever the status,
/// the size is what was sent; `done` means all of it.
/// A file that ends early is a failure with no error.
Transfer send_file(int socket, int file, std::uint64_t offset, std::size_t size) noexcept;

}  // namespace gyre::detail
