#pragma once

#include <gyre/detail/piece.hpp>

#include <atomic>
#include <memory>
#include <string>

namespace gyre::detail {

/// A length is only what the peer says, and `max_body` may be as good as none.
inline constexpr std::uint64_t most_reserved_for_a_body = std::uint64_t{16} * 1024 * 1024;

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

  /// Saves growing by steps. Pages that no byte reaches cost nothing, so a false length does no harm.
  void expect(std::uint64_t size) { bytes_.reserve(std::min(size, most_reserved_for_a_body)); }

  Future<> call(const Piece& piece) noexcept override {
    budget_->fetch_add(piece.bytes.size(), std::memory_order_relaxed);
    bytes_ += piece.bytes;
    return {};
  }

  void clear() noexcept {
    budget_->fetch_sub(bytes_.size(), std::memory_order_relaxed);
    std::string().swap(bytes_);  // assigning would keep the memory
  }

 private:
  BodyBudget budget_;
  std::string bytes_;
};

}  // namespace gyre::detail
