#include <tests/explore/engine/memory_model.hpp>

#include <algorithm>
#include <bit>

namespace explore {
namespace {

using Order = std::memory_order;

constexpr std::uintptr_t word_size = 8;

bool acquires(Order order) noexcept { return order != Order::relaxed && order != Order::release; }
bool releases(Order order) noexcept { return order >= Order::release; }

void merge(auto& clock, const auto& other) noexcept {
  for (std::size_t thread = 0; thread < most_threads; ++thread) {
    clock[thread] = std::max(clock[thread], other[thread]);
  }
}

}  // namespace

MemoryModel::MemoryModel() {
  footprints_.reserve(buckets_.size());
  footprints_.emplace_back();
  for (std::size_t thread = 0; thread < most_threads; ++thread) pasts_[thread][thread] = 1;
}

const MemoryModel::Access* MemoryModel::access(const void* address, std::size_t size, Access access) {
  auto position = reinterpret_cast<std::uintptr_t>(address);
  for (const std::uintptr_t end = position + size; position < end;) {
    const std::uintptr_t offset = position % word_size;
    const std::uintptr_t length = std::min(word_size - offset, end - position);
    const unsigned bytes = ((1U << length) - 1) << offset;
    if (const Access* rival = access_word(position - offset, bytes, access)) return rival;
    position += length;
  }
  return nullptr;
}

const MemoryModel::Access* MemoryModel::access_word(std::uintptr_t word, unsigned bytes, Access access) {
  const Clock& past = pasts_[access.thread];
  std::uint32_t& bucket = buckets_[word / word_size % buckets_.size()];
  Footprint* own = nullptr;
  for (std::uint32_t index = bucket; index != 0; index = footprints_[index].next) {
    Footprint& earlier = footprints_[index];
    if (earlier.word != word || (earlier.bytes & bytes) == 0) continue;
    const bool conflicts = access.use == Use::write || earlier.access.use == Use::write;
    if (conflicts && earlier.time > past[earlier.access.thread]) return &earlier.access;
    if (access.use == Use::write && earlier.access.use == Use::atomic) {
      // The memory is put to a new use.
      histories_.erase(reinterpret_cast<const std::byte*>(word) + std::countr_zero(earlier.bytes));
    }
    if (earlier.access.thread == access.thread && earlier.access.use == access.use && earlier.bytes == bytes)
      own = &earlier;
  }
  if (own == nullptr) {
    own = &footprints_.emplace_back(Footprint{{}, word, 0, bucket, bytes});
    bucket = static_cast<std::uint32_t>(footprints_.size() - 1);
  }
  own->access = access;
  own->time = past[access.thread];
  return nullptr;
}

void MemoryModel::meet_atomic(const void* atomic, std::uint64_t value) {
  std::vector<Value>& history = histories_[atomic];
  if (history.empty() || history.back().bits != value) history = {Value{.bits = value}};
}

std::size_t MemoryModel::visible_values(std::size_t thread, const void* atomic, Order order) const {
  const std::vector<Value>& history = histories_.at(atomic);
  const Time ordered_by = order == Order::seq_cst ? seq_cst_time_ : 0;
  const auto oldest = std::find_if(history.rbegin(), history.rend() - 1, [&](const Value& value) {
    return value.ordered_at <= ordered_by || is_in_past(thread, value);
  });
  return static_cast<std::size_t>(oldest - history.rbegin()) + 1;
}

std::uint64_t MemoryModel::load(std::size_t thread, const void* atomic, Order order, std::size_t age) {
  std::vector<Value>& history = histories_.at(atomic);
  Value& value = history[history.size() - 1 - age];
  if (acquires(order)) merge(pasts_[thread], value.released);
  see(thread, value, order);
  return value.bits;
}

void MemoryModel::store(std::size_t thread, const void* atomic, Order order, std::uint64_t value,
                        bool is_modification) {
  std::vector<Value>& history = histories_.at(atomic);
  Value stored{.bits = value, .released = releases(order) ? pasts_[thread] : Clock{}};
  if (is_modification) merge(stored.released, history.back().released);
  see(thread, history.emplace_back(stored), order);
  ++pasts_[thread][thread];
}

void MemoryModel::release(std::size_t thread, const void* key) {
  merge(released_[key], pasts_[thread]);
  ++pasts_[thread][thread];
}

void MemoryModel::acquire(std::size_t thread, const void* key) { merge(pasts_[thread], released_[key]); }

bool MemoryModel::is_in_past(std::size_t thread, const Value& value) const noexcept {
  for (std::size_t other = 0; other < most_threads; ++other) {
    if (value.first_seen[other] != 0 && value.first_seen[other] <= pasts_[thread][other]) return true;
  }
  return false;
}

void MemoryModel::see(std::size_t thread, Value& value, Order order) noexcept {
  if (value.first_seen[thread] == 0) value.first_seen[thread] = pasts_[thread][thread];
  if (order == Order::seq_cst) value.ordered_at = std::min(value.ordered_at, ++seq_cst_time_);
}

}  // namespace explore
