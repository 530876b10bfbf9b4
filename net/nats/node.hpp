#pragma once

// A runtime's place in a cluster.
//
//   contexts -> Channel -> Outbox -> Link's thread -> NATS client -> server
//   contexts <- Channel <- the client's delivery thread <- server
//
// The bus owns the channels, and they own the node, so the node must not hold the runtime. The link does, for
// as long as its thread runs, and thereby keeps every channel alive for the client's threads.

#include <net/nats/losses.hpp>
#include <net/nats/outbox.hpp>
#include <net/nats/requests.hpp>
#include <net/nats/send_checks.hpp>
#include <net/nats/settings.hpp>

namespace gyre::detail {
class RuntimeCore;
}

namespace gyre::detail::nats {

/// What the channels and the link share. Any thread.
class Node : public std::enable_shared_from_this<Node> {
 public:
  /// A consumer's wait to be reachable.
  struct Registration {
    const Channel* channel;
    Promise<> promise;
  };

  Node(Settings settings, const Context& context);

  [[nodiscard]] const Settings& settings() const noexcept { return settings_; }
  [[nodiscard]] Outbox& outbox() noexcept { return outbox_; }
  [[nodiscard]] Requests& requests() noexcept { return requests_; }
  [[nodiscard]] SendChecks& send_checks() noexcept { return send_checks_; }
  [[nodiscard]] Losses& losses() noexcept { return *losses_; }

  void share(const std::vector<PortableAddress>& addresses);

  /// Null if there is no such channel.
  [[nodiscard]] Channel* channel(std::size_t number);

  /// Keeps it until a `Letter::Kind::confirm` with the number that this gives has come through the outbox.
  std::uint64_t add_registration(Registration registration);
  Registration take_registration(std::uint64_t number);

  /// The most bytes that the server takes in one message.
  [[nodiscard]] std::size_t size_limit() const noexcept {
    return size_limit_.load(std::memory_order_relaxed);
  }

  void note_connected(std::size_t size_limit);
  void note_disconnected();

  /// Tells the link to finish. The first `cause` is kept, for the failures from then on.
  void end(std::string cause);
  [[nodiscard]] std::string cause_of_end();

  [[nodiscard]] gyre::nats::Status status();

 private:
  Settings settings_;
  std::weak_ptr<RuntimeCore> runtime_;
  Outbox outbox_;
  Requests requests_;
  SendChecks send_checks_;
  std::shared_ptr<Losses> losses_;
  std::atomic<std::size_t> size_limit_ = 0;  ///< Relaxed: it guards no data, and joining orders the first.
  std::atomic<std::uint64_t> disconnects_ = 0;

  std::mutex mutex_;
  std::vector<Channel*> channels_;
  std::unordered_map<std::string, const std::type_info*> shared_types_;
  std::unordered_map<std::uint64_t, Registration> registrations_;
  std::uint64_t last_registration_ = 0;
  std::string cause_of_end_;
};

}  // namespace gyre::detail::nats
