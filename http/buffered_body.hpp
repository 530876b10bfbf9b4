#pragma once

#include <gyre/detail/piece.hpp>

#include <atomic>
#include <memory>
#include <string>

namespace gyre::detail {

/// Appends to a body whose head claims `length`, or zero. That is only the peer's word, so the room stays
/// within a multiple of what has come. The steps count down from the length, which makes the last one fit
/// and keeps all the copying to a seventh of the body.
inline void append_to_body(std::string& body, std::string_view piece, std::uint64_t length) {
  constexpr std::uint64_t growth = 8;
  if (const std::size_t needed = body.size() + piece.size(); needed > body.capacity() && needed <= length) {
    while (length / growth >= needed) length /= growth;
    body.reserve(length);
  }
  body += piece;
}

/// The bytes of the bodies that one server holds. A body may be freed on any thread, and after its server.
/// Relaxed order is enough: only the server's context adds, so a stale total is too high and never too low.
using BodyBudget = std::shared_ptr<std::atomic<std::size_t>>;

/// The data handler that gathers a whole body.
class BufferedBody final : public DataHandler {
 public:
  explicit BufferedBody(BodyBudget budget) noexcept : budget_(std::move(budget)) {}
  BufferedBody(const BufferedBody&) = delete;
  BufferedBody& operator=(const BufferedBody&) = delete;
  ~BufferedBody() override { clear(); }

  [[nodiscard]] std::string_view bytes() const noexcept { return bytes_; }

  /// See `append_to_body`.
  void expect(std::uint64_t length) noexcept { length_ = length; }

  Future<> call(const Piece& piece) noexcept override {
    budget_->fetch_add(piece.bytes.size(), std::memory_order_relaxed);
    append_to_body(bytes_, piece.bytes, length_);
    return {};
  }

  void clear() noexcept {
    budget_->fetch_sub(bytes_.size(), std::memory_order_relaxed);
    std::string().swap(bytes_);  // assigning would keep the memory
  }

 private:
  BodyBudget budget_;
  std::string bytes_;
  std::uint64_t length_ = 0;
};

}  // namespace gyre::detail
