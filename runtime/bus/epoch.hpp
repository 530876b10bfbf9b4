#pragma once

// Lets senders read the routes with no lock while consumers come and go.
//
// A reader announces the current epoch in a slot of its own for as long as it reads. A writer first unlinks
// an object, then moves the epoch on, and frees the object only when no slot shows an older epoch.
// Announcing, the readers' loads of links, unlinking and scanning are all sequentially consistent. So either
// the scan sees the reader, or the reader sees the structure without the object. Leaving needs only
// release order: the scan that sees it comes after the reads, and one that misses it frees less.

#include <gyre/detail/atomic.hpp>

#include <memory>
#include <vector>

namespace gyre::detail {

/// What is reached while this lives stays valid for that long. Sections may nest.
class ReadSection {
 public:
  ReadSection() noexcept {
    Slot* slot = own_slot;
    if (slot == nullptr) [[unlikely]]
      slot = take_slot();
    if (slot->epoch.load(std::memory_order_relaxed) != not_reading) return;
    outermost_ = slot;
    slot->epoch.store(current_epoch.load());
  }

  ReadSection(const ReadSection&) = delete;
  ReadSection& operator=(const ReadSection&) = delete;

  ~ReadSection() {
    if (outermost_ != nullptr) outermost_->epoch.store(not_reading, std::memory_order_release);
  }

 private:
  friend class Garbage;

  static constexpr std::uint64_t not_reading = UINT64_MAX;

  /// Slots are never freed. One whose thread has ended is used again.
  struct alignas(cache_line) Slot {
    Atomic<std::uint64_t> epoch = not_reading;
    Atomic<bool> is_taken = true;
    Slot* next = nullptr;
  };

  static Slot* take_slot();

  static Atomic<std::uint64_t> current_epoch;
  static Atomic<Slot*> first_slot;
  static constinit thread_local Slot* own_slot;

  Slot* outermost_ = nullptr;
};

/// Objects that have been unlinked, and that readers may still be using. For one writer at a time.
class Garbage {
 public:
  /// Keeps `object` until no reader can have it. It may free older ones.
  void add(std::shared_ptr<const void> object);

  /// Waits for the readers that there are now. Not from inside a section.
  static void wait_for_readers() noexcept;

 private:
  struct Entry {
    std::uint64_t last_epoch;  ///< Readers of later epochs cannot have it.
    std::shared_ptr<const void> object;
  };

  static std::uint64_t oldest_reader() noexcept;

  std::vector<Entry> entries_;
  std::size_t next_collection_ = 0;
};

}  // namespace gyre::detail
