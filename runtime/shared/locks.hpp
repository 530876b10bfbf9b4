#pragma once

#include <gyre/promise.hpp>
#include <gyre/shared_data.hpp>

#include <list>
#include <map>
#include <mutex>

namespace gyre::detail {

class ContextState;

/// The named locks of one runtime. A lock exists only while somebody holds it. Any thread.
class Locks {
 public:
  /// Those who hold or wait for one lock; the first holds it.
  using Line = std::list<std::shared_ptr<LockTicket>>;
  using Lines = std::map<std::string, Line, std::less<>>;

  Future<LockGuard> acquire(ContextState& context, std::string_view name, Duration timeout);

  /// Releases the lock, or gives up the place in its line. Does nothing the second time.
  void leave(LockTicket& ticket) noexcept;

 private:
  std::mutex mutex_;
  Lines lines_;
};

}  // namespace gyre::detail
