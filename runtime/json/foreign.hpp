#pragma once

#include <gyre/json.hpp>

namespace gyre::json {

// The `reason` of an `Errc::wrong_type` that is about a foreign value.
inline constexpr int foreign_reason = 400;

// Marks `root` and all within it as having come from outside. Copies and moves keep the mark.
void mark_foreign(Json& root);

}  // namespace gyre::json
