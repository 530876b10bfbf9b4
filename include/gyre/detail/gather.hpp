#pragma once

#include <gyre/future.hpp>

#include <tuple>
#include <vector>

namespace gyre::detail {

enum class Rule : std::uint8_t { all, join, any };

// The two shapes that a group of futures comes in.

template <class T, class F>
void for_each_input(std::vector<Future<T>>& inputs, F visit) {
  for (Future<T>& input : inputs) visit(input);
}

template <class... T, class F>
void for_each_input(std::tuple<Future<T>...>& inputs, F visit) {
  std::apply([&](auto&... input) { (visit(input), ...); }, inputs);
}

template <class T>
Stored<T> take_value(Future<T>& input) {
  if constexpr (std::is_void_v<T>) {
    Futures::take(input);
    return {};
  } else {
    return Futures::take(input).value();
  }
}

inline void take_values(std::vector<Future<>>& /*inputs*/) noexcept {}

template <class T>
std::vector<T> take_values(std::vector<Future<T>>& inputs) {
  std::vector<T> values;
  values.reserve(inputs.size());
  for (Future<T>& input : inputs) values.push_back(take_value(input));
  return values;
}

template <class... T>
std::tuple<Stored<T>...> take_values(std::tuple<Future<T>...>& inputs) {
  return std::apply([](auto&... input) { return std::tuple<Stored<T>...>{take_value(input)...}; }, inputs);
}

/// Waits for a group of futures, whose outcomes stay inside them until they are needed.
template <Rule Kind, class Inputs, class Out>
class Gather final : public OperationOf<Out> {
 public:
  Gather(ContextCore* home, Inputs&& inputs) : OperationOf<Out>(home), inputs_(std::move(inputs)) {
    for_each_input(inputs_, [this](auto& input) { links_.emplace_back(*this, Futures::operation(input)); });
  }

 private:
  /// Tells the group which of its inputs is ready.
  struct Link final : Waiter {
    Link(Gather& owner, Operation* operation) noexcept : group(&owner), pending(operation) {}

    void wake() noexcept override {
      group->home()->post([this] {
        group->arrive(*this, pending->failure() != nullptr);
        group->settle();
      });
    }

    Gather* group;
    Operation* pending;  ///< Null once it has arrived.
  };

  void begin(Operation::Start /*start*/) noexcept override {
    if (this->home() == nullptr) return resume();
    check_in();
  }

  void refuse() noexcept override {
    this->leave_home();
    resume();
  }

  /// With no home to put arrivals in order, it waits for one input after the other.
  void resume() noexcept override {
    for (Link& link : links_) {
      if (this->await(std::exchange(link.pending, nullptr))) return;
    }
    check_in();
  }

  void check_in() noexcept {
    auto link = links_.begin();
    for_each_input(inputs_, [&](auto& input) {
      if (link->pending == nullptr || !link->pending->attach(*link))
        arrive(*link, Futures::has_failed(input));
      ++link;
    });
    settle();
  }

  void arrive(Link& link, bool failed) noexcept {
    link.pending = nullptr;
    ++arrivals_;
    const auto index = static_cast<std::size_t>(&link - links_.data());
    if constexpr (Kind == Rule::any) {
      if (!has_winner_) chosen_ = index;
      has_winner_ = has_winner_ || !failed;
    } else if (failed && (chosen_ == nobody || (Kind == Rule::join && index < chosen_))) {
      chosen_ = index;
    }
  }

  void settle() noexcept {
    const bool all_arrived = arrivals_ == links_.size();
    if (!all_arrived && has_winner_) on_cancel();
    if (!all_arrived && Kind == Rule::all && chosen_ != nobody && !failed_early_) {
      // It stays enlisted and alive for the rest. If it was cancelled, they must unwind first.
      if (this->is_cancelled()) return;
      failed_early_ = true;
      this->retain();
      store_outcome();
      this->publish();
    }
    if (!all_arrived) return;
    if (!failed_early_) store_outcome();
    for_each_input(inputs_, [](auto& input) {
      if constexpr (Kind == Rule::any) Futures::take(input);
      const auto dropped = std::move(input);
    });
    if (!failed_early_) return this->finish();
    this->retire();
    this->release();
  }

  void store_outcome() noexcept {
    if constexpr (Kind == Rule::any) {
      this->store(Futures::take(inputs_[chosen_]));
    } else if (chosen_ != nobody) {
      std::size_t index = 0;
      for_each_input(inputs_, [&](auto& input) {
        if (index++ == chosen_) this->store_error(Futures::take(input).error());
      });
    } else {
      auto values = [this] { return take_values(inputs_); };
      Future<Out> outcome = call_for_future<Out>(values);
      this->store(Futures::take(outcome));
    }
  }

  Operation* on_cancel() noexcept override {
    if (std::exchange(inputs_cancelled_, true)) return nullptr;
    for (const Link& link : links_) {
      if (link.pending != nullptr) link.pending->cancel();
    }
    return nullptr;
  }

  static constexpr std::size_t nobody = SIZE_MAX;

  Inputs inputs_;
  std::vector<Link> links_;
  std::size_t arrivals_ = 0;
  std::size_t chosen_ = nobody;  ///< The input whose outcome is the group's.
  bool has_winner_ = false;
  bool failed_early_ = false;
  bool inputs_cancelled_ = false;
};

template <Rule Kind, class Inputs>
auto gather(Inputs inputs) {
  // On a plain thread, the context of a future that is still running is the likelier one to be alive.
  ContextCore* home = current_context();
  for_each_input(inputs, [&](auto& input) {
    if (home == nullptr && !input.is_ready()) home = Futures::context_after(input);
  });
  for_each_input(inputs, [&](auto& input) {
    if (home == nullptr) home = Futures::context_after(input);
  });
  if constexpr (Kind == Rule::any) {
    return Futures::launch<Gather<Kind, Inputs, typename Inputs::value_type::Value>>(home, std::move(inputs));
  } else {
    return Futures::launch<Gather<Kind, Inputs, decltype(take_values(inputs))>>(home, std::move(inputs));
  }
}

}  // namespace gyre::detail
