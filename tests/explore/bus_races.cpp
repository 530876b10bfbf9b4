// The bus's mailboxes, and the epochs that keep its routes readable.

#include <runtime/bus/epoch.hpp>
#include <runtime/bus/mailbox.hpp>
#include <tests/explore/races.hpp>

namespace explore {
namespace {

void a_reader_keeps_what_it_reaches() {
  auto owner = std::make_shared<int>(7);
  gyre::detail::Atomic<const int*> link = owner.get();
  const auto read = [&] {
    const gyre::detail::ReadSection section;
    if (const int* found = link.load()) expect(*found == 7, "what a reader reaches is whole");
  };
  gyre::detail::Garbage garbage;
  const auto remove = [&] {
    link.store(nullptr);
    garbage.add(std::move(owner));
  };
  race({read, remove, read});
}

/// With a mark of one, the second message waits for the first to be taken. Nothing is taken after that, which
/// would make up for a lost wake-up.
void a_waiting_sender_is_told_of_room() {
  gyre::Runtime& runtime = start_runtime();
  const gyre::Context context = runtime.get_or_create_context();
  const gyre::Address<int> address("numbers");
  int received = 0;
  gyre::Consumer consumer;
  const auto receive = [&](const gyre::Message<int>& message) {
    expect(message.body() == ++received, "order is kept");
    consumer.pause();
  };
  consumer = context.bus().consumer(address, receive, {.mark = 1});
  race({[&] {
    const gyre::TimePoint start = context.now();
    runtime.bus().send(address, 1);
    runtime.bus().send(address, 2).get();
    expect(context.now() < start + std::chrono::seconds(1), "the sender does not wait for its timeout");
  }});
  consumer.resume();
  catch_up_with(context);
  expect(received == 2, "every message arrives");
}

void a_leaving_consumer_accounts_for_each_message() {
  gyre::Runtime& runtime = start_runtime();
  const gyre::Context context = runtime.get_or_create_context();
  const gyre::Address<int> address("numbers");
  int accounted_for = 0;
  context.bus().on_dead_letter([&](const gyre::DeadLetter& /*letter*/) { ++accounted_for; });
  gyre::Consumer consumer =
      context.bus().consumer(address, [&](const gyre::Message<int>& /*message*/) { ++accounted_for; });
  bool is_accepted = false;
  race({[&] { is_accepted = static_cast<bool>(runtime.bus().send(address, 1).result().get()); },
        [&] { std::exchange(consumer, {}).unregister(); }});
  catch_up_with(context);
  expect(accounted_for == (is_accepted ? 1 : 0), "a message is refused, delivered or a dead letter");
}

}  // namespace

Scenarios bus_races() {
  using enum Mutation::Kind;
  return {
      {"epoch",
       a_reader_keeps_what_it_reaches,
       3,
       {{"ReadSection::ReadSection", "store", dropped},
        {"ReadSection::ReadSection", "store", not_seq_cst},
        {"ReadSection::~ReadSection", "store", relaxed},
        {"Garbage::oldest_reader", "load", not_seq_cst}}},
      {"mailbox-room",
       a_waiting_sender_is_told_of_room,
       2,
       {{"Mailbox::wait_for_room", "store", dropped},
        {"Mailbox::wait_for_room", "store", not_seq_cst},
        {"Mailbox::wait_for_room", "load", not_seq_cst},
        {"Mailbox::count_taken", "store", not_seq_cst},
        {"Mailbox::count_taken", "load", not_seq_cst}}},
      {"mailbox-close",
       a_leaving_consumer_accounts_for_each_message,
       1,
       {{"Mailbox::accept(", "compare_exchange", split}}},
  };
}

}  // namespace explore
