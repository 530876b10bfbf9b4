#include <runtime/metrics/bus_meter.hpp>

#include <runtime/bus/mailbox.hpp>

#include <algorithm>

namespace gyre::detail {

BusMeter::Account::Account(BusMeter& meter, const Mailbox& mailbox) : meter_(meter), mailbox_(mailbox) {
  const std::scoped_lock lock(meter_.mutex_);
  meter_.accounts_.push_back(*this);
}

void BusMeter::Account::settle() noexcept {
  const std::scoped_lock lock(meter_.mutex_);
  if (is_listed()) add_totals_to(meter_.settled_);
  unlist();
}

void BusMeter::Account::add_totals_to(BusMetrics& metrics) const noexcept {
  metrics.delivered += static_cast<std::uint64_t>(delivered_.get());
  metrics.discarded += static_cast<std::uint64_t>(discarded_.get());
  metrics.missed += static_cast<std::uint64_t>(missed_.get());
}

void BusMeter::count_failure(Errc code) noexcept {
  if (code == Errc::no_handlers) no_handlers_.fetch_add(1, std::memory_order_relaxed);
  if (code == Errc::overloaded) overloaded_.fetch_add(1, std::memory_order_relaxed);
}

BusMetrics BusMeter::read() {
  const std::scoped_lock lock(mutex_);
  BusMetrics metrics = settled_;
  metrics.no_handlers = no_handlers_.load(std::memory_order_relaxed);
  metrics.overloaded = overloaded_.load(std::memory_order_relaxed);
  for (const Account& account : accounts_) {
    account.add_totals_to(metrics);
    const auto left =
        static_cast<std::uint64_t>(account.delivered_.get() + account.discarded_.get() + account.gaps_.get());
    metrics.waiting += std::max(account.mailbox_.accepted(), left) - left;
    if (!account.mailbox_.is_closed()) ++metrics.consumers;
  }
  return metrics;
}

}  // namespace gyre::detail
