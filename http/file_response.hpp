#pragma once

// Answering with a file. On the exchange's context; nothing happens if it has been answered meanwhile.

#include <http/exchange.hpp>
#include <http/served_file.hpp>

namespace gyre::detail {

/// Fields that have been set stay. With any status but 200, or another method than GET and HEAD, the whole
/// file is sent whatever the request's conditions.
void answer_with_file(Exchange& exchange, const SharedFile& file);

/// An error that gives the client this status and its phrase, and is never reported.
Error refusal_with(int status);

/// For a file that could not be opened: a 404, a 403, or `cause` itself, which is a fault.
Error failure_to_open(const Error& cause);

}  // namespace gyre::detail
