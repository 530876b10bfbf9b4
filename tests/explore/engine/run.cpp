#include <tests/explore/engine/run.hpp>

#include <fmt/format.h>

#include <cstring>

namespace explore {
namespace {

using Kind = Mutation::Kind;

std::uint64_t newest_value(Run::Target target) noexcept {
  std::uint64_t value = 0;
  std::memcpy(&value, target.address, target.size);
  return value;
}

std::memory_order mutated(std::memory_order order, std::optional<Kind> mutation) noexcept {
  if (mutation == Kind::relaxed) return std::memory_order::relaxed;
  return mutation == Kind::not_seq_cst ? std::min(order, std::memory_order::acq_rel) : order;
}

}  // namespace

std::string Run::perform(void (*body)()) {
  std::string failure = scheduler_.run([&] { call_program(body); });
  of_program = nullptr;
  space_.reset();
  return failure;
}

void Run::call_program(const std::function<void()>& code) {
  of_program = this;
  code();
  of_program = nullptr;
}

void Run::begin_race() {
  if (!model_) model_.emplace();
  chooser_.set_racing(true);
}

void Run::access(const void* address, std::size_t size, Use use, const void* code) {
  if (!checks(address) || size == 0) return;
  const auto thread = static_cast<std::uint8_t>(scheduler_.current());
  if (space_.is_freed(address)) {
    scheduler_.stop(fmt::format("use of freed memory: thread {} at {:#x}", thread, space_.offset_of(code)));
  }
  if (const auto* rival = model_->access(address, size, {.code = code, .thread = thread, .use = use})) {
    scheduler_.stop(fmt::format("data race: thread {} at {:#x}, after thread {} at {:#x}", thread,
                                space_.offset_of(code), rival->thread, space_.offset_of(rival->code)));
  }
}

void* Run::allocate(std::size_t size, std::size_t alignment) {
  void* block = space_.allocate(size, alignment);
  if (block == nullptr) scheduler_.stop("more memory than the explorer has room for");
  return block;
}

bool Run::free(void* address, const void* code) {
  if (!space_.is_in_heap(address)) return false;
  const Bytes block = AddressSpace::block_at(address);
  access(address, block.size(), Use::write, code);
  space_.free(block);
  return true;
}

bool Run::swap_fails(std::source_location where) {
  if (chooser_.choose(2) == 0) return false;
  print({.operation = "compare_exchange", .where = where}, "fails for no reason");
  return true;
}

Run::Step Run::begin_step(Target target, bool only_looks) {
  Step step = std::exchange(next_step_, {});
  if (!checks(target.address)) return step;
  if (mutation_ != nullptr &&
      (mutation_->operation == step.operation || mutation_->operation == "any step") &&
      std::string_view(step.where.function_name()).contains(mutation_->function)) {
    step.mutation = mutation_->kind;
  }
  // Tallies are only for metrics, and switching at them would multiply the schedules for nothing.
  if (!std::string_view(step.where.file_name()).ends_with("/tally.hpp")) {
    offer_switch(only_looks ? target.address : nullptr, step.where.line());
  }
  access(target.address, target.size, Use::atomic, target.code);
  model_->meet_atomic(target.address, newest_value(target));
  return step;
}

/// A thread that spins gets one offer, at its first look.
void Run::offer_switch(const void* looked_at, std::uint_least32_t line) {
  const std::pair look(looked_at, line);
  const bool is_repeated = std::exchange(threads_[scheduler_.current()].last_look, look) == look;
  if (looked_at == nullptr || !is_repeated) scheduler_.offer_switch();
}

std::uint64_t Run::load(Target target, Order order) {
  const Step step = begin_step(target, true);
  if (!checks(target.address)) return newest_value(target);
  order = mutated(order, step.mutation);
  const std::size_t thread = scheduler_.current();
  const std::size_t age = chooser_.choose(model_->visible_values(thread, target.address, order));
  const std::uint64_t value = model_->load(thread, target.address, order, age);
  if (prints_steps_) print(step, fmt::format("gives {:#x}{}", value, age > 0 ? ", which is stale" : ""));
  return value;
}

void Run::store(Target target, Order order, std::uint64_t value) {
  write(begin_step(target, false), target, order, value, false);
}

std::uint64_t Run::modify(Target target, Order order, Order on_failure, const Change& change) {
  const Step step = begin_step(target, false);
  const std::uint64_t before = newest_value(target);
  const std::optional<std::uint64_t> after = change(before);
  if (checks(target.address)) {
    model_->load(scheduler_.current(), target.address, mutated(after ? order : on_failure, step.mutation), 0);
    if (prints_steps_) print(step, fmt::format("finds {:#x}", before));
  }
  if (step.mutation == Kind::split) offer_switch();
  if (after) write(step, target, order, *after, true);
  return before;
}

void Run::write(const Step& step, Target target, Order order, std::uint64_t value, bool is_modification) {
  if (step.mutation == Kind::dropped) return;
  std::memcpy(target.address, &value, target.size);
  if (space_.is_shared(target.address)) threads_[scheduler_.current()].idle_clock_readings = 0;
  if (!checks(target.address)) return;
  model_->store(scheduler_.current(), target.address, mutated(order, step.mutation), value, is_modification);
  if (prints_steps_) print(step, fmt::format("writes {:#x}", value));
}

std::size_t Run::start_thread(void* (*body)(void*), void* argument) {
  const std::size_t started = scheduler_.start([this, body, argument] {
    Thread& thread = threads_[scheduler_.current()];
    acquire(&thread);
    call_program([&] {
      body(argument);
      while (!thread.destructors.empty()) {
        const auto [destroy, object] = thread.destructors.back();
        thread.destructors.pop_back();
        destroy(object);
      }
    });
    release(&thread);
  });
  release(&threads_[started]);
  return started;
}

void Run::join_thread(std::size_t thread) {
  scheduler_.join(thread);
  acquire(&threads_[thread]);
}

void Run::at_thread_exit(void (*destroy)(void*), void* object) {
  threads_[scheduler_.current()].destructors.emplace_back(destroy, object);
}

bool Run::try_lock(void* lock, const void* code) {
  offer_switch(lock);
  return take_if_free(lock, code);
}

void Run::lock(void* lock, const void* code) {
  offer_switch();
  while (!take_if_free(lock, code)) scheduler_.block(lock);
}

bool Run::take_if_free(void* lock, const void* code) {
  access(lock, 1, Use::atomic, code);
  if (std::exchange(*static_cast<char*>(lock), 1) != 0) return false;
  acquire(lock);
  threads_[scheduler_.current()].last_look = {};
  print({.operation = "lock"}, "is taken");
  return true;
}

void Run::unlock(void* lock, const void* code) {
  access(lock, 1, Use::atomic, code);
  *static_cast<char*>(lock) = 0;
  release(lock);
  scheduler_.unblock_all(lock);
}

void Run::notify(const void* condition, bool all, const void* code) {
  offer_switch();
  access(condition, 1, Use::atomic, code);
  print({.operation = "condition"}, "is notified");
  all ? scheduler_.unblock_all(condition) : scheduler_.unblock_one(condition);
}

void Run::sleep_until_woken(const void* key, TimePoint deadline) {
  offer_switch();
  print({.operation = "poller"}, "waits");
  if (!unused_wakes_.contains(key)) scheduler_.block(key, deadline);
  unused_wakes_.erase(key);
}

void Run::wake(const void* key) {
  offer_switch();
  print({.operation = "poller"}, "is woken");
  unused_wakes_.insert(key);
  scheduler_.unblock_all(key);
}

/// A thread that reads it again and again, and stores nothing, is spinning until some time.
TimePoint Run::read_clock() {
  if (++threads_[scheduler_.current()].idle_clock_readings > 4)
    scheduler_.spend(std::chrono::microseconds(5));
  return scheduler_.now();
}

void Run::release(const void* key) {
  if (model_) model_->release(scheduler_.current(), key);
}

void Run::acquire(const void* key) {
  if (model_) model_->acquire(scheduler_.current(), key);
}

void Run::print(const Step& step, std::string_view outcome) const {
  if (!prints_steps_ || !model_) return;
  const std::string_view path = step.where.file_name();
  const std::string where =
      path.empty() ? "" : fmt::format("{}:{}", path.substr(path.rfind('/') + 1), step.where.line());
  fmt::print("  thread {}  {:<24} {} {}\n", scheduler_.current(), where, step.operation, outcome);
}

}  // namespace explore
