#include <http/request_notes.hpp>

#include <http/decoding.hpp>
#include <runtime/text.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace gyre::detail {

std::optional<Error> RequestNotes::refusal() const {
  const std::scoped_lock lock(mutex_);
  return refusal_;
}

void RequestNotes::set_refusal(const Error& error) {
  const std::scoped_lock lock(mutex_);
  refusal_ = error;
}

void RequestNotes::put(std::string_view key, std::shared_ptr<const void> value, const std::type_info& type) {
  const std::scoped_lock lock(mutex_);
  auto entry = std::ranges::find(data_, key, &Entry::key);
  if (entry == data_.end()) entry = data_.insert(entry, {.key = std::string(key), .value = {}, .type = {}});
  entry->value.swap(value);  // the old value's destructor runs outside the lock
  entry->type = &type;
}

std::shared_ptr<const void> RequestNotes::get(std::string_view key, const std::type_info& type) const {
  const std::scoped_lock lock(mutex_);
  const auto entry = std::ranges::find(data_, key, &Entry::key);
  if (entry == data_.end()) return nullptr;
  if (*entry->type == type) return entry->value;
  throw Error(Errc::invalid_argument, fmt::format("the request's value {:?} has the type {}, not {}", key,
                                                  demangle(entry->type->name()), demangle(type.name())));
}

void MatchedPatterns::add(std::string_view pattern) {
  auto* block = static_cast<char*>(allocate_block(sizeof(Link) + pattern.size()));
  pattern.copy(block + sizeof(Link), pattern.size());
  // Release order publishes the text to the threads that have the request already.
  latest_.store(::new (block) Link{latest_.load(std::memory_order_relaxed), pattern.size()},
                std::memory_order_release);
}

std::optional<std::string_view> MatchedPatterns::find(std::string_view name,
                                                      std::string_view path) const noexcept {
  for (const Link* link = latest_.load(std::memory_order_acquire); link != nullptr; link = link->earlier) {
    std::string_view pattern(reinterpret_cast<const char*>(link + 1), link->size);
    for (std::string_view rest = path; !pattern.empty();) {
      const std::string_view part = take_segment(pattern);
      if (part == "*" && name == "*") return rest.substr(rest.empty() ? 0 : 1);
      const std::string_view segment = take_segment(rest);
      if (part.starts_with(':') && part.substr(1) == name) return segment;
    }
  }
  return std::nullopt;
}

void MatchedPatterns::free_all() noexcept {
  for (Link* link = latest_.load(std::memory_order_relaxed); link != nullptr;) {
    Link* const earlier = link->earlier;
    deallocate_block(link, sizeof(Link) + link->size);
    link = earlier;
  }
}

}  // namespace gyre::detail
