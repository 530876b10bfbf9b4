#pragma once

#include <gyre/gyre.hpp>

/// Uses the names "order" and "orders" with a type called `Order` that is private to another file.
void use_another_private_order(const gyre::Runtime& runtime, const gyre::Context& context);
