#pragma once

#include <gyre/detail/block_cache.hpp>

#include <cstring>
#include <string>
#include <string_view>
#include <utility>

namespace gyre {

namespace detail {
class Buffer;
}

namespace net {

/// Bytes that a stream gave. They live in recycled memory, so a warm reader allocates nothing. A plain value,
/// for any thread. Moving it leaves its views good.
class Bytes {
 public:
  /// No bytes.
  Bytes() noexcept = default;

  /// A copy of `bytes`.
  explicit Bytes(std::string_view bytes) : Bytes(bytes.size()) {
    if (size_ > 0) std::memcpy(data_, bytes.data(), size_);
  }

  Bytes(const Bytes& other) : Bytes(other.view()) {}
  Bytes(Bytes&& other) noexcept
      : data_(std::exchange(other.data_, nullptr)),
        size_(std::exchange(other.size_, 0)),
        capacity_(other.capacity_) {}
  Bytes& operator=(Bytes other) noexcept {
    std::swap(data_, other.data_);
    size_ = other.size_;
    std::swap(capacity_, other.capacity_);
    return *this;
  }
  ~Bytes() {
    if (data_ != nullptr) detail::deallocate_block(data_, capacity_);
  }

  /// The content, for as long as this object has it.
  [[nodiscard]] std::string_view view() const noexcept { return {data_, size_}; }
  operator std::string_view() const noexcept { return view(); }

  /// A copy of the content.
  [[nodiscard]] std::string to_string() const { return std::string(view()); }

  /// How many there are.
  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  [[nodiscard]] bool empty() const noexcept { return size_ == 0; }

  /// Compares the content.
  friend bool operator==(const Bytes& left, std::string_view right) noexcept { return left.view() == right; }

 private:
  friend class detail::Buffer;

  explicit Bytes(std::size_t size)
      : data_(size > 0 ? static_cast<char*>(detail::allocate_block(size)) : nullptr),
        size_(size),
        capacity_(size) {}

  char* data_ = nullptr;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

}  // namespace net
}  // namespace gyre
