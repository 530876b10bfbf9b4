#pragma once

#include <runtime/bus/mailbox.hpp>
#include <runtime/context/context_state.hpp>
#include <runtime/metrics/bus_meter.hpp>

namespace gyre::detail {

/// The context's side of a consumer. It calls the handler, and keeps the messages that have to wait.
/// It holds itself, and so its context, until it has closed and every accepted message has arrived and ended.
class alignas(cache_line / 2) Receiver final : private Resource,
                                               public std::enable_shared_from_this<Receiver> {
 public:
  // Any thread.

  /// Throws if the name is in use with other types.
  static std::shared_ptr<Receiver> start(const Context& context, const AddressKey& address,
                                         MailHandler handler, ConsumerOptions options);
  Receiver(const Context& context, const AddressKey& address, MailHandler handler, ConsumerOptions options);

  [[nodiscard]] Future<> when_reachable() const;
  void pause() noexcept { is_paused_.store(true, std::memory_order_relaxed); }
  void resume();
  bool unregister();

  // On the context.

  /// With no envelope, it is the news that published messages were missed.
  void arrive(Ref<Envelope> envelope) noexcept;

 private:
  class Hold;

  /// Messages in the order of their arrival.
  class Backlog {
   public:
    [[nodiscard]] bool empty() const noexcept { return first_ == nullptr; }
    void push(Ref<Envelope> envelope) noexcept;
    Ref<Envelope> pop() noexcept;

   private:
    Envelope* first_ = nullptr;
    Envelope* last_ = nullptr;
  };

  Future<> close() override;

  [[nodiscard]] bool may_deliver() const noexcept;
  [[nodiscard]] bool is_moving_flood_aside() const noexcept;
  void deliver(Ref<Envelope> envelope) noexcept;
  void after_handler(Envelope* kept, const Result<>& result) noexcept;
  void tell_missed() noexcept;
  void discard(Envelope& envelope) noexcept;
  void fail_waiting_requests() noexcept;
  void stop_accepting();
  void advance_soon();
  void advance() noexcept;
  void finish() noexcept;

  template <class F>
  void post(F step);

  Context handle_;
  ContextState& context_;
  EventBus& bus_;
  Ref<Mailbox> mailbox_;
  Ref<AddressName> name_;  ///< Not the mailbox's, which the requesters' threads count.
  MailHandler handler_;
  Callback<void(std::size_t)> on_missed_;
  int free_places_;  ///< For handlers that wait.
  int concurrency_;

  // Only hints from other threads, each of which is followed by a task where it has to be acted on.
  Atomic<bool> is_paused_ = false;
  Atomic<bool> is_discarding_ = false;

  Backlog backlog_;
  std::uint64_t arrived_ = 0;
  BusMeter::Account account_;
  std::size_t unseen_dead_letters_ = 0;
  bool is_advance_queued_ = false;
  bool is_closing_ = false;
  bool fails_requests_ = false;
  bool was_cut_short_ = false;

  std::shared_ptr<Receiver> self_;
  Hold* hold_ = nullptr;
  std::vector<Promise<>> waiting_for_close_;
  Timer requests_patience_;
  Gateway* gateway_ = nullptr;  ///< For its handles, which are made after it has been set.
};

}  // namespace gyre::detail
