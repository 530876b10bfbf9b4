#pragma once

#include <gyre/future.hpp>

namespace gyre::detail {

/// Something that a context owns and closes when it ends. Only that context touches these members.
class Resource : public Listed<Resource> {
 public:
  /// The step of an undeploy in which a resource is closed.
  enum class Kind : std::uint8_t { server, consumer, other, lock };

  /// Finishes the work in flight, and closes. Cancelling the future cuts that short.
  /// It may be called again meanwhile. The resource unlists itself once it has closed.
  virtual Future<> close() = 0;

  /// False if `context` takes no more resources.
  [[nodiscard]] bool join(ContextCore& context, Kind kind) noexcept;

 protected:
  ~Resource() = default;
};

}  // namespace gyre::detail
