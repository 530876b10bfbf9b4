#pragma once

#include <fmt/format.h>

#include <cstddef>

namespace gyre::json {

// What a walk over a tree uses in place of recursion, which deep nesting would overflow. It allocates
// only for unusual depths.
template <class Frame>
class Stack {
 public:
  [[nodiscard]] bool empty() const noexcept { return frames_.size() == 0; }
  [[nodiscard]] std::size_t size() const noexcept { return frames_.size(); }

  void push(const Frame& frame) { frames_.push_back(frame); }

  Frame pop() {
    const Frame frame = frames_[size() - 1];
    frames_.resize(size() - 1);
    return frame;
  }

 private:
  fmt::basic_memory_buffer<Frame, 32> frames_;
};

}  // namespace gyre::json
