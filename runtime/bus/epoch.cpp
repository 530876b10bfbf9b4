#include <runtime/bus/epoch.hpp>

#include <algorithm>
#include <thread>
#include <utility>

namespace gyre::detail {

Atomic<std::uint64_t> ReadSection::current_epoch = 0;
Atomic<ReadSection::Slot*> ReadSection::first_slot = nullptr;
constinit thread_local ReadSection::Slot* ReadSection::own_slot = nullptr;

ReadSection::Slot* ReadSection::take_slot() {
  // A destructor that sends after this one has run takes a slot for good.
  struct Returner {
    ~Returner() { std::exchange(own_slot, nullptr)->is_taken = false; }
  };
  static constinit thread_local bool has_returner = false;
  if (!std::exchange(has_returner, true)) {
    thread_local const Returner returner;
  }

  for (Slot* slot = first_slot; slot != nullptr; slot = slot->next) {
    if (!slot->is_taken.exchange(true)) return own_slot = slot;
  }
  own_slot = new Slot();
  own_slot->next = first_slot;
  while (!first_slot.compare_exchange_weak(own_slot->next, own_slot)) {
  }
  return own_slot;
}

std::uint64_t Garbage::oldest_reader() noexcept {
  std::uint64_t oldest = ReadSection::not_reading;
  for (const ReadSection::Slot* slot = ReadSection::first_slot; slot != nullptr; slot = slot->next) {
    oldest = std::min(oldest, slot->epoch.load());
  }
  return oldest;
}

void Garbage::add(std::shared_ptr<const void> object) {
  constexpr std::size_t batch = 32;  // a scan disturbs every sender's cache line
  entries_.push_back({.last_epoch = ReadSection::current_epoch++, .object = std::move(object)});
  if (entries_.size() < next_collection_) return;
  const std::uint64_t oldest = oldest_reader();
  std::erase_if(entries_, [oldest](const Entry& entry) { return entry.last_epoch < oldest; });
  next_collection_ = 2 * entries_.size() + batch;
}

void Garbage::wait_for_readers() noexcept {
  const std::uint64_t last_epoch = ReadSection::current_epoch++;
  while (oldest_reader() <= last_epoch) std::this_thread::sleep_for(std::chrono::microseconds(50));
}

}  // namespace gyre::detail
