// Links gyre-nats and calls into it. With no server named, joining is refused before any connection is made.

#include <gyre/gyre.hpp>
#include <gyre/nats.hpp>

int main() {
  gyre::Runtime runtime;
  try {
    gyre::nats::join(runtime, {}).get();
  } catch (const gyre::Error& error) {
    return error.code() == gyre::Errc::invalid_argument ? 0 : 1;
  }
  return 1;
}
