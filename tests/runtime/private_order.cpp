// A second file with a private type of the same name as one in `bus_test.cpp`.

#include <tests/runtime/private_order.hpp>

namespace {

struct Order {
  std::string text;
};

}  // namespace

void use_another_private_order(const gyre::Runtime& runtime, const gyre::Context& context) {
  context.bus().consumer(gyre::Address<Order>("orders"), [](const gyre::Message<Order>&) {});
  context.put("order", Order{});
  runtime.shared_data().map<Order>("orders").clear();
}
