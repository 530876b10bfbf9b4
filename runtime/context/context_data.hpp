#pragma once

#include <gyre/context.hpp>

#include <map>
#include <mutex>

namespace gyre::detail {

/// What users attach to a context: values by key, and the exception handler. Any thread.
/// Users' objects are destroyed outside the lock.
class ContextData {
 public:
  struct Entry {
    std::shared_ptr<const void> value;
    const std::type_info* type = nullptr;
  };

  void put(std::string_view key, Entry entry);
  [[nodiscard]] Entry get(std::string_view key);
  bool remove(std::string_view key);

  void set_exception_handler(ExceptionHandler handler);
  [[nodiscard]] ExceptionHandler exception_handler();

  /// Drops everything and keeps nothing from then on, since any of it may hold the context.
  void close() noexcept;

 private:
  using Entries = std::map<std::string, Entry, std::less<>>;

  std::mutex mutex_;
  Entries entries_;
  ExceptionHandler exception_handler_;
  bool is_closed_ = false;
};

}  // namespace gyre::detail
