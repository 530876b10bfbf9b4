#include <gyre/detail/context_core.hpp>

namespace gyre::detail {

// Releasing is acquire-release, so that whoever ends or frees the context sees all that its holders did.
void ContextCore::release() noexcept {
  std::uint64_t references = references_.load(std::memory_order_acquire);
  while (true) {
    const bool is_last_of_a_live_context = (references & ended_flag) == 0 && count(references) == 2;
    if (is_last_of_a_live_context) {
      // The reference goes with the task. An executor outlasts its live contexts, so if posting fails, this
      // one has ended meanwhile.
      if (executor_->post_behind_all(this, [this, references] { end_if_unreferenced(references); })) return;
      references = references_.load(std::memory_order_acquire);
    } else if (references_.compare_exchange_weak(references, references - one_reference,
                                                 std::memory_order_acq_rel, std::memory_order_acquire)) {
      if (count(references) == 1) delete this;
      return;
    }
  }
}

void ContextCore::end_if_unreferenced(std::uint64_t references_when_sent) noexcept {
  if (references_.load(std::memory_order_acquire) != references_when_sent) return release();
  references_.fetch_sub(one_reference, std::memory_order_acq_rel);
  if (pins_ == 0) on_unreferenced();
}

void ContextCore::unpin_from_elsewhere() noexcept {
  // The end of a context turns its pins into references, and does so before it says that it has ended.
  const bool has_ended = (references_.load(std::memory_order_acquire) & ended_flag) != 0;
  if (has_ended || !post([this] { unpin(); })) release();
}

void ContextCore::mark_ended() noexcept {
  references_.fetch_add(ended_flag + std::exchange(pins_, 0), std::memory_order_acq_rel);
  set_phase(Phase::ended);
  release();
}

}  // namespace gyre::detail
