#pragma once

#include <http/outgoing_body.hpp>
#include <http/served_file.hpp>

namespace gyre::detail {

/// Sends `size` bytes of a file that is not in memory as the whole of `body`, which has begun. If that cannot
/// be done, the body is aborted. Only pool threads wait for the disk. On the body's context.
Future<> transfer_file(Ref<OutgoingBody> body, SharedFile file, std::uint64_t offset, std::uint64_t size,
                       Duration stall_timeout);

}  // namespace gyre::detail
