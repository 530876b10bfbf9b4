#pragma once

#include <tests/explore/engine/memory_model.hpp>
#include <tests/explore/engine/scheduler.hpp>
#include <tests/explore/explore.hpp>

#include <optional>
#include <set>
#include <utility>

namespace explore {

/// One run of a scenario: it carries out what the program's threads ask for.
class Run {
 public:
  using Order = std::memory_order;
  using Use = MemoryModel::Use;

  /// An atomic of up to eight bytes, and the code that uses it.
  struct Target {
    void* address;
    std::size_t size;
    const void* code;
  };

  /// Gives the value to write in place of the one that it is given, or nothing if a swap fails.
  using Change = std::function<std::optional<std::uint64_t>(std::uint64_t)>;

  /// Null unless the program's own code is running. A `Call` empties it while the engine's is.
  static inline Run* of_program = nullptr;

  /// A call from the program into the engine. It is false outside a run, and for the engine's own calls.
  class Call {
   public:
    Call() noexcept : run_(std::exchange(of_program, nullptr)) {}
    Call(const Call&) = delete;
    Call& operator=(const Call&) = delete;
    ~Call() { of_program = run_; }

    explicit operator bool() const noexcept { return run_ != nullptr; }
    Run* operator->() const noexcept { return run_; }

   private:
    Run* run_;
  };

  Run(AddressSpace& space, Chooser& chooser, const Mutation* mutation, bool prints_steps) noexcept
      : space_(space), chooser_(chooser), mutation_(mutation), prints_steps_(prints_steps) {}

  /// Gives the failure, if there was one.
  std::string perform(void (*body)());

  [[nodiscard]] Scheduler& scheduler() noexcept { return scheduler_; }

  void begin_race();
  void end_race() noexcept { chooser_.set_racing(false); }

  // Memory.

  [[nodiscard]] bool checks(const void* address) const noexcept {
    return model_ && space_.is_shared(address);
  }
  void access(const void* address, std::size_t size, Use use, const void* code);
  void* allocate(std::size_t size, std::size_t alignment);

  /// False if the block is not from `allocate`.
  bool free(void* address, const void* code);

  // Atomics.

  void name_next_step(std::string_view operation, std::source_location where) noexcept {
    next_step_ = {.operation = operation, .where = where};
  }
  bool swap_fails(std::source_location where);
  std::uint64_t load(Target target, Order order);
  void store(Target target, Order order, std::uint64_t value);
  std::uint64_t modify(Target target, Order order, Order on_failure, const Change& change);

  // Threads. A lock is a byte that is zero while it is free.

  std::size_t start_thread(void* (*body)(void*), void* argument);
  void join_thread(std::size_t thread);
  void at_thread_exit(void (*destroy)(void*), void* object);
  bool try_lock(void* lock, const void* code);
  void lock(void* lock, const void* code);
  void unlock(void* lock, const void* code);
  void notify(const void* condition, bool all, const void* code);
  void sleep_until_woken(const void* key, TimePoint deadline);
  void wake(const void* key);
  TimePoint read_clock();

 private:
  struct Step {
    std::string_view operation = "atomic";
    std::source_location where = {};
    std::optional<Mutation::Kind> mutation = std::nullopt;
  };

  struct Thread {
    std::vector<std::pair<void (*)(void*), void*>> destructors;
    std::pair<const void*, std::uint_least32_t> last_look;  ///< At what, and from which line.
    int idle_clock_readings = 0;
  };

  void call_program(const std::function<void()>& code);
  Step begin_step(Target target, bool only_looks);
  void offer_switch(const void* looked_at = nullptr, std::uint_least32_t line = 0);
  void write(const Step& step, Target target, Order order, std::uint64_t value, bool is_modification);
  bool take_if_free(void* lock, const void* code);
  void release(const void* key);
  void acquire(const void* key);
  void print(const Step& step, std::string_view outcome) const;

  AddressSpace& space_;
  Chooser& chooser_;
  const Mutation* mutation_;
  bool prints_steps_;
  Scheduler scheduler_{space_, chooser_};
  std::optional<MemoryModel> model_;  ///< From the start of the race.
  std::array<Thread, most_threads> threads_;
  std::set<const void*> unused_wakes_;
  Step next_step_;
};

}  // namespace explore
