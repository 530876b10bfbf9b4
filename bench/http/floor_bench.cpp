#include "bench/http/floor.hpp"
#include "bench/http/rows.hpp"

namespace bench {
namespace {

/// Parses nothing: it is told how long a request is.
class LengthCounter {
 public:
  explicit LengthCounter(const Traffic& traffic) : request_size_(traffic.request.size()) {}

  std::size_t count(std::string_view bytes) {
    const std::size_t total = left_over_ + bytes.size();
    left_over_ = total % request_size_;
    return total / request_size_;
  }

 private:
  std::size_t request_size_;
  std::size_t left_over_ = 0;
};

using enum HttpRows;

const HttpContender sleeping{
    "floor", floor_server<LengthCounter>(FloorWaiting::block), {rates, waiting, connections, memory, bodies}};
const HttpContender spinning{"floor_spin", floor_server<LengthCounter>(FloorWaiting::spin), {waiting}};

}  // namespace
}  // namespace bench
