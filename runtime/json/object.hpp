#pragma once

#include "runtime/json/storage.hpp"

namespace gyre::json {

// Completes an object whose block was filled with keys and values in turn: marks the values, merges equal
// keys, and indexes a large one.
void finish_object(Cell& object);

}  // namespace gyre::json
