#pragma once

#include <gyre/detail/blocking_job.hpp>

#include <mutex>

namespace gyre::detail {

/// Lets a context's ordered jobs into their pools one at a time. Each job lets in the next, so the line moves
/// even while the context is busy. Any thread.
class OrderedJobs {
 public:
  void push(BlockingJob& job) noexcept;

  /// False if the job has started.
  bool remove(BlockingJob& job) noexcept;

  /// The job that was let in has returned.
  void advance() noexcept;

 private:
  void let_next_in() noexcept;

  std::mutex mutex_;
  BlockingJob* let_in_ = nullptr;
  List<BlockingJob, OrderedJobs> waiting_;
};

}  // namespace gyre::detail
