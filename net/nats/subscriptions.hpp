#pragma once

#include <net/nats/client.hpp>
#include <net/nats/node.hpp>

#include <deque>

namespace gyre::detail::nats {

/// What a node listens to. For the link's thread.
///
/// All of them share the client's one delivery thread, which keeps the order between a sender's sends,
/// publishes and requests, and is never blocked.
class Subscriptions {
 public:
  /// Listens for the answers to `reply_prefix`. All outlive it, and the connection is closed before it ends.
  Subscriptions(Node& node, natsConnection& connection, ContextCore& context, std::string reply_prefix);
  Subscriptions(const Subscriptions&) = delete;
  Subscriptions& operator=(const Subscriptions&) = delete;

  /// Waits until the client has done with them.
  ~Subscriptions();

  void add(Channel& channel);

  /// What is on its way to the channel still arrives, so that it can be answered or counted.
  void remove(Channel& channel);

  /// Removes every channel, and waits a while for what is on its way to them.
  void remove_all();

  /// Where a request's reply goes, or the news that a send found no consumer. It lives until the next call.
  const char* reply_subject_for(const Letter& letter);

  /// Ends a wait for what was on its way. Any thread.
  void note_disconnected();

 private:
  struct Subscription {
    Subscriptions& owner;
    Channel* channel;  ///< Null for the replies.
    MessageKind kind;
    OwnedSubscription handle = {};
    std::int64_t dropped = 0;  ///< For the delivery thread.
    bool has_ended = false;    ///< Under the lock.
  };
  using Owned = std::unique_ptr<Subscription>;

  Owned subscribe(const std::string& subject, Channel* channel, MessageKind kind);
  void retire(Owned subscription);
  void wait_for_retired(std::size_t most_left);

  static void on_message(natsConnection* connection, natsSubscription* handle, natsMsg* message,
                         void* closure);
  void count_dropped(Subscription& subscription, natsSubscription* handle);
  void receive_reply(natsMsg& message);

  Node& node_;
  natsConnection& connection_;
  ContextCore& context_;
  const std::string reply_prefix_;
  std::string reply_subject_;
  MessageBin bin_;  ///< For the delivery thread.

  std::mutex mutex_;
  std::condition_variable one_ended_;
  std::unordered_multimap<Channel*, Owned> active_;
  std::deque<Owned> retired_;
  Owned replies_;
};

}  // namespace gyre::detail::nats
