#pragma once

// Answering with a file. On the exchange's context; nothing happens if it has been answered meanwhile.

#include <http/exchange.hpp>
#include <http/served_file.hpp>

namespace gyre::detail {

/// Fields that have been set stay. With any status but 200, or another method than GET and HEAD, the whole
/// file is sent whatever the request's conditions.
void answer_with_file(Exchange& exchange, const SharedFile& file);

/// For a file that could not be opened: 404, 403, or a 500 that is reported.
void answer_without_file(Exchange& exchange, const Error& cause);

/// The status with its phrase as the body, and without the fields that were set for a file.
void answer_with_status(Exchange& exchange, int status);

}  // namespace gyre::detail
