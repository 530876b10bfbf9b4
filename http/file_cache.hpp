#pragma once

#include <gyre/clock.hpp>
#include <http/served_file.hpp>

#include <list>
#include <mutex>
#include <unordered_map>

namespace gyre::detail {

/// The small files that were read in the last second. Any thread.
class FileCache {
 public:
  /// `capacity` is in bytes.
  explicit FileCache(std::size_t capacity) noexcept : capacity_(capacity) {}

  /// Null if the file is to be read. One caller is told so ahead of time, so that a busy file stays cached.
  [[nodiscard]] SharedFile find(std::string_view name, TimePoint now);

  /// What a read that began at `read_at` has found, which may be nothing.
  void update(std::string_view name, SharedFile file, TimePoint read_at);

 private:
  struct Entry {
    std::string name;
    SharedFile file;
    TimePoint read_at;
    std::size_t weight;
    bool is_being_read = false;
  };
  using Place = std::list<Entry>::iterator;

  void erase(Place entry) noexcept;

  std::size_t capacity_;
  std::mutex mutex_;
  std::size_t weight_ = 0;
  std::list<Entry> entries_;  ///< Oldest first.
  std::unordered_map<std::string_view, Place> places_;
};

}  // namespace gyre::detail
