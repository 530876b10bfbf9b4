#pragma once

#include <gyre/http/parameters.hpp>
#include <gyre/net/bytes.hpp>

#include <atomic>
#include <memory>
#include <mutex>
#include <typeinfo>

namespace gyre::detail {

/// What has been decoded of a request or stored with it. Most requests never need one. It is as free of
/// threads as the request's head, but for the members that say otherwise.
class RequestNotes final : public Cached {
 public:
  /// @{ The first call keeps what `decode` gives, and later ones find it there.
  template <class F>
  const std::string& path(F decode) {
    return keep(path_, decode);
  }
  template <class F>
  const http::Parameters& query(F decode) {
    return keep(query_, decode);
  }
  template <class F>
  const http::Parameters& cookies(F decode) {
    return keep(cookies_, decode);
  }
  /// @}

  /// The latest bad input that the handler has been told of. It is the answer if the handler gives none.
  [[nodiscard]] std::optional<Error> refusal() const;
  void set_refusal(const Error& error);

  [[nodiscard]] bool has_given_json() const noexcept { return has_given_json_.load(); }
  void note_json_given() noexcept { has_given_json_.store(true); }

  void put(std::string_view key, std::shared_ptr<const void> value, const std::type_info& type);

  /// Null if there is none. Throws if it has another type.
  [[nodiscard]] std::shared_ptr<const void> get(std::string_view key, const std::type_info& type) const;

  /// The header lines that middleware has set, which even a 500 has. On the context.
  net::Bytes lasting_fields;

 private:
  struct Entry {
    std::string key;
    std::shared_ptr<const void> value;
    const std::type_info* type;
  };

  template <class T, class F>
  const T& keep(std::optional<T>& slot, F decode) {
    std::unique_lock lock(mutex_);
    if (slot) return *slot;
    lock.unlock();  // a failure sets the refusal
    T decoded = decode();
    lock.lock();
    return slot ? *slot : slot.emplace(std::move(decoded));
  }

  mutable std::mutex mutex_;
  std::optional<std::string> path_;
  std::optional<http::Parameters> query_;
  std::optional<http::Parameters> cookies_;
  std::optional<Error> refusal_;
  std::vector<Entry, CachedAllocator<Entry>> data_;
  std::atomic<bool> has_given_json_ = false;
};

/// The patterns that a request's path has matched, the latest first. Each is a copy, since a request may
/// outlive its router.
class MatchedPatterns {
 public:
  MatchedPatterns() noexcept = default;
  MatchedPatterns(const MatchedPatterns&) = delete;
  MatchedPatterns& operator=(const MatchedPatterns&) = delete;
  ~MatchedPatterns() {
    if (latest_.load(std::memory_order_relaxed) != nullptr) free_all();
  }

  /// On the request's context.
  void add(std::string_view pattern);

  /// The part of `path` that stands where a pattern has `:name`, or for `*` its wildcard. Any thread.
  [[nodiscard]] std::optional<std::string_view> find(std::string_view name,
                                                     std::string_view path) const noexcept;

 private:
  /// The text lies behind it.
  struct Link {
    Link* earlier;
    std::size_t size;
  };

  void free_all() noexcept;

  std::atomic<Link*> latest_ = nullptr;  ///< Its one writer, and the last owner, load it relaxed.
};

}  // namespace gyre::detail
