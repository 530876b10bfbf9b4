// Prints 42. It takes a turn on a loop and parses JSON, so that it needs all that the runtime depends on.

#include <gyre/gyre.hpp>

#include <cstdio>

namespace {

class Answer : public gyre::Verticle {
 public:
  gyre::Future<> start() override {
    std::puts(gyre::Json::parse("42").dump().c_str());
    co_return;
  }
};

}  // namespace

int main() {
  gyre::Runtime runtime;
  runtime.deploy<Answer>().get();
}
