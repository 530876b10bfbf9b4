#pragma once

// What the C++ memory model lets each thread see.
//
// Each thread has a vector clock, which says how much of every thread's past happens before its present. An
// atomic keeps all the values that it has had. A load may give any of them, back to the newest that was
// written or read in that past. Two other accesses, one of them a write, race unless one is in the other's
// past.
//
// All that this allows, C++ allows. It leaves out two things: a load never gives a value that is stored later
// in the run, and the stores to one atomic take effect in the order in which they ran. It has no fences, so a
// program with one does not link.

#include <tests/explore/engine/address_space.hpp>

#include <array>
#include <atomic>
#include <cstdint>
#include <unordered_map>

namespace explore {

class MemoryModel {
 public:
  using Order = std::memory_order;

  enum class Use : std::uint8_t { read, write, atomic };

  struct Access {
    const void* code;
    std::uint8_t thread;
    Use use;
  };

  MemoryModel();

  /// Gives an earlier access that it races with, or null.
  const Access* access(const void* address, std::size_t size, Access access);

  /// Starts the history of an atomic, unless it has one that ends with `value`.
  void meet_atomic(const void* atomic, std::uint64_t value);

  /// How many of its newest values a load could give.
  [[nodiscard]] std::size_t visible_values(std::size_t thread, const void* atomic, Order order) const;

  /// The newest value has an `age` of zero.
  std::uint64_t load(std::size_t thread, const void* atomic, Order order, std::size_t age);

  /// The write of a read-modify-write also passes on what the value before it released.
  void store(std::size_t thread, const void* atomic, Order order, std::uint64_t value, bool is_modification);

  /// For locks and the like: each release comes before the later acquires of its key.
  void release(std::size_t thread, const void* key);
  void acquire(std::size_t thread, const void* key);

 private:
  using Time = std::uint32_t;
  using Clock = std::array<Time, most_threads>;

  static constexpr Time never = UINT32_MAX;

  struct Value {
    std::uint64_t bits;
    Clock released{};
    Clock first_seen{};       ///< By each thread's own clock, or zero.
    Time ordered_at = never;  ///< From then on, no sequentially consistent step can miss it.
  };

  /// The last access of one kind by one thread to some bytes of an aligned word.
  struct Footprint {
    Access access;
    std::uintptr_t word;
    Time time;
    std::uint32_t next;  ///< In its bucket.
    unsigned bytes;      ///< A bit for each.
  };

  const Access* access_word(std::uintptr_t word, unsigned bytes, Access access);
  [[nodiscard]] bool is_in_past(std::size_t thread, const Value& value) const noexcept;
  void see(std::size_t thread, Value& value, Order order) noexcept;

  std::array<Clock, most_threads> pasts_{};
  Time seq_cst_time_ = 0;
  std::unordered_map<const void*, std::vector<Value>> histories_;
  std::unordered_map<const void*, Clock> released_;

  // A hash table by word, in which index zero ends a bucket. The standard's takes most of a run's time.
  std::array<std::uint32_t, 4096> buckets_{};
  std::vector<Footprint> footprints_;
};

}  // namespace explore
