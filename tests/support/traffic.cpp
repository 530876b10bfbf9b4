#include <tests/support/traffic.hpp>

#include <tests/support/support.hpp>

namespace support {

std::string pattern(std::size_t size) {
  constexpr int period = 257;  // a prime, so no buffer's size is a multiple of it
  std::string bytes;
  for (int index = 0; index < period; ++index) bytes += static_cast<char>(index);
  while (bytes.size() < size) bytes += bytes;
  bytes.resize(size);
  return bytes;
}

gyre::RuntimeOptions patient_runtime() {
  return {.loops = 1,
          .workers = 4,
          .waiting = gyre::Waiting::block,
          .checker = {.enabled = false},
          .grace = 2 * patience,
          .deadline = 3 * patience};
}

}  // namespace support
