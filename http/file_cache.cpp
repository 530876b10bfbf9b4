#include <http/file_cache.hpp>

namespace gyre::detail {
namespace {

constexpr std::chrono::milliseconds lifetime{1000};
constexpr std::chrono::milliseconds age_to_read_again{750};

/// About what an entry takes beside its name and contents.
constexpr std::size_t overhead = 640;

}  // namespace

SharedFile FileCache::find(std::string_view name, TimePoint now) {
  const std::scoped_lock lock(mutex_);
  const auto found = places_.find(name);
  if (found == places_.end()) return nullptr;
  Entry& entry = *found->second;
  const Duration age = now - entry.read_at;
  if (age >= lifetime || (age >= age_to_read_again && !std::exchange(entry.is_being_read, true)))
    return nullptr;
  return entry.file;
}

void FileCache::update(std::string_view name, SharedFile file, TimePoint read_at) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = places_.find(name); found != places_.end()) {
    if (found->second->read_at > read_at) return;
    erase(found->second);
  }
  if (!file || !file->is_in_memory()) return;
  const std::size_t weight =
      overhead + 2 * name.size() + file->contents.capacity() + file->gzipped.capacity();
  if (weight > capacity_) return;
  while (!entries_.empty() &&
         (weight_ + weight > capacity_ || read_at - entries_.front().read_at >= lifetime)) {
    erase(entries_.begin());
  }
  const auto added = entries_.insert(
      entries_.end(),
      {.name = std::string(name), .file = std::move(file), .read_at = read_at, .weight = weight});
  places_.emplace(added->name, added);
  weight_ += weight;
}

void FileCache::erase(Place entry) noexcept {
  weight_ -= entry->weight;
  places_.erase(entry->name);
  entries_.erase(entry);
}

}  // namespace gyre::detail
