#include <net/nats/registrar.hpp>

#include <gyre/log.hpp>
#include <net/nats/channel.hpp>
#include <net/nats/connect_within.hpp>
#include <runtime/text.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace gyre::detail::nats {
namespace {

constexpr std::string_view refused_subscription = "Permissions Violation for Subscription to ";

}  // namespace

Registrar::Registrar(Node& node, natsConnection& connection, std::string echo_prefix)
    : node_(node),
      connection_(connection),
      echo_prefix_(std::move(echo_prefix)),
      thread_([this] { run(); }) {}

Registrar::~Registrar() {
  {
    const std::scoped_lock lock(mutex_);
    is_ending_ = true;
    changed_.notify_one();
  }
  thread_.join();
}

void Registrar::confirm(Node::Registration registration) {
  const std::scoped_lock lock(mutex_);
  waiting_.push_back(std::move(registration));
  changed_.notify_one();
}

void Registrar::note_refusal(std::string words) {
  if (!words.starts_with(refused_subscription)) return;
  const std::scoped_lock lock(mutex_);
  refusals_.insert(std::move(words));
  changed_.notify_one();
}

void Registrar::run() {
  const ClientThread client;
  for (auto batch = wait_for_registrations(); !batch.empty(); batch = wait_for_registrations()) {
    const Result<> spread = wait_for_servers();
    wait_for_refusals();
    for (const auto& [channel, promise] : batch) {
      std::optional<Error> failure = refusal_of(*channel);
      if (!failure && !spread) failure = spread.error();
      if (!failure) {
        promise.complete();
      } else {
        promise.fail(
            {failure->code(), fmt::format("consumer of \"{}\": {}", channel->key().name, failure->what())});
      }
    }
  }
}

std::vector<Node::Registration> Registrar::wait_for_registrations() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return is_ending_ || !waiting_.empty(); });
  return std::exchange(waiting_, {});
}

Result<> Registrar::wait_for_servers() try {
  const Settings& settings = node_.settings();
  // The client makes the subscriptions again after a reconnect, so an outage only means a longer wait.
  while (!echoes(connection_, connection_, echo_prefix_, settings.server_timeout)) {
    if (node_.outbox().has_stopped_waiting() || natsConnection_IsClosed(&connection_))
      return Error(Errc::closed, node_.cause_of_end());
    if (const std::string words = last_complaint(connection_); words.starts_with("Permissions"))
      return Error(std::make_error_code(std::errc::permission_denied), words);
    std::this_thread::sleep_for(std::chrono::milliseconds(10));  // it may have failed at once
  }

  std::vector<ServerUrl> servers = discovered_servers(connection_);
  const std::size_t discovered = servers.size();
  for (ServerUrl& server : servers) server.credentials = settings.servers.front().credentials;
  servers.append_range(settings.servers);
  const std::string own = place_of(connection_);
  for (std::size_t index = 0; index < servers.size() && servers.size() > 1; ++index) {
    if (node_.outbox().has_stopped_waiting()) return Error(Errc::closed, node_.cause_of_end());
    if (servers[index].place() != own) ask_witness(servers[index], index < discovered).value();
  }
  return {};
} catch (...) {
  return Error::from_exception();
}

Result<> Registrar::ask_witness(const ServerUrl& server, bool is_discovered) {
  const Settings& settings = node_.settings();
  OwnedOptions options = make_options(settings, std::span(&server, 1));
  check(natsOptions_SetAllowReconnect(options.get(), false));
  check(natsOptions_SetSendAsap(options.get(), true));
  // Of a server that it was told of by number, the client too expects the name that it connected to.
  const ServerUrl& first = settings.servers.front();
  if (is_discovered && server.is_numeric() && !first.is_numeric() && settings.tls.server_name.empty())
    natsOptions_SetExpectedHostname(options.get(), first.host.c_str());

  OwnedConnection witness;
  try {
    witness = connect_within(
        2 * settings.server_timeout,
        [node = node_.shared_from_this(), options = std::move(options)] { return connect(*options); });
  } catch (const Error& error) {
    // It is down, and learns all when it comes back; or it is out of this node's sight.
    log::debug("Cluster \"{}\" cannot ask {}: {}", settings.name, server.place(), error.what());
    return {};
  }
  if (echoes(*witness, connection_, echo_prefix_, settings.server_timeout)) return {};
  if (natsConnection_IsClosed(witness.get())) return {};
  return Error(Errc::timeout, fmt::format("the NATS server {} has not heard of it within {}", server.place(),
                                          to_text(settings.server_timeout)));
}

/// The client has read every refusal by now, and tells of them in order, but on another thread.
void Registrar::wait_for_refusals() {
  const std::string last = last_complaint(connection_);
  if (!last.starts_with(refused_subscription)) return;
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, node_.settings().server_timeout,
                    [&] { return is_ending_ || refusals_.contains(last); });
}

std::optional<Error> Registrar::refusal_of(const Channel& channel) {
  const std::scoped_lock lock(mutex_);
  for (const MessageKind kind : {MessageKind::send, MessageKind::publish, MessageKind::request}) {
    const std::string opening = fmt::format("{}\"{}\"", refused_subscription, channel.subject(kind));
    const auto found = refusals_.lower_bound(opening);
    if (found != refusals_.end() && found->starts_with(opening))
      return Error(std::make_error_code(std::errc::permission_denied), *found);
  }
  return std::nullopt;
}

}  // namespace gyre::detail::nats
