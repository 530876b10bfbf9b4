#include <runtime/context/context_data.hpp>

namespace gyre::detail {

void ContextData::put(std::string_view key, Entry entry) {
  const std::scoped_lock lock(mutex_);
  if (!is_closed_) std::swap(entries_[std::string(key)], entry);
}

ContextData::Entry ContextData::get(std::string_view key) {
  const std::scoped_lock lock(mutex_);
  const auto found = entries_.find(key);
  return found != entries_.end() ? found->second : Entry{};
}

bool ContextData::remove(std::string_view key) {
  Entries::node_type removed;
  const std::scoped_lock lock(mutex_);
  if (const auto found = entries_.find(key); found != entries_.end()) removed = entries_.extract(found);
  return !removed.empty();
}

void ContextData::set_exception_handler(ExceptionHandler handler) {
  const std::scoped_lock lock(mutex_);
  if (!is_closed_) std::swap(exception_handler_, handler);
}

ExceptionHandler ContextData::exception_handler() {
  const std::scoped_lock lock(mutex_);
  return exception_handler_;
}

void ContextData::close() noexcept {
  Entries entries;
  ExceptionHandler handler;
  const std::scoped_lock lock(mutex_);
  is_closed_ = true;
  entries.swap(entries_);
  std::swap(handler, exception_handler_);
}

}  // namespace gyre::detail
