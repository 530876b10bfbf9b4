#pragma once

#include <gyre/timer.hpp>
#include <runtime/deploy/record.hpp>

namespace gyre::detail {

class RuntimeCore;

/// The deadline of an undeploy or close, on the supervisor. When it passes, it notes what is stuck and
/// cancels the work.
class Deadline {
 public:
  /// With no `deployment`, it is the runtime's close. Both it and `work` outlive this object.
  Deadline(RuntimeCore& runtime, const DeploymentRecord* deployment, const Future<>& work);
  Deadline(const Deadline&) = delete;
  Deadline& operator=(const Deadline&) = delete;
  ~Deadline() { timer_.cancel(); }

  [[nodiscard]] bool has_passed() const noexcept { return missed_.has_value(); }

  /// `result`, unless the deadline has passed.
  [[nodiscard]] Result<> outcome(const Result<>& result) const;

 private:
  Timer timer_;
  std::optional<Error> missed_;
};

}  // namespace gyre::detail
