#pragma once

#include <gyre/detail/list.hpp>
#include <gyre/detail/tally.hpp>
#include <gyre/error.hpp>
#include <gyre/metrics.hpp>

#include <mutex>

namespace gyre::detail {

class Mailbox;

/// The counts of a bus. Each consumer keeps its own, so a sender counts nothing unless it fails. Any thread.
class BusMeter {
 public:
  /// One consumer's part. `mailbox` outlives it. Only the consumer's context counts.
  class Account : public Listed<Account> {
   public:
    Account(BusMeter& meter, const Mailbox& mailbox);
    Account(const Account&) = delete;
    Account& operator=(const Account&) = delete;
    ~Account() { settle(); }

    void count_delivered() noexcept { delivered_.add(); }
    void count_discarded() noexcept { discarded_.add(); }

    /// The news of `missed` messages has left the mailbox, in which it took one place.
    void count_gap(std::size_t missed) noexcept {
      gaps_.add();
      missed_.add(static_cast<std::int64_t>(missed));
    }

    /// The consumer has ended. Its counts pass to the meter.
    void settle() noexcept;

   private:
    friend class BusMeter;
    void add_totals_to(BusMetrics& metrics) const noexcept;

    BusMeter& meter_;
    const Mailbox& mailbox_;
    Tally delivered_;
    Tally discarded_;
    Tally gaps_;
    Tally missed_;
  };

  /// A send, publish or request has failed at the call.
  void count_failure(Errc code) noexcept;

  [[nodiscard]] BusMetrics read();

 private:
  std::mutex mutex_;
  List<Account> accounts_;
  BusMetrics settled_;
  // Only counts, so relaxed.
  Atomic<std::uint64_t> no_handlers_ = 0;
  Atomic<std::uint64_t> overloaded_ = 0;
};

}  // namespace gyre::detail
