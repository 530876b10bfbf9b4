#include <net/nats/link.hpp>

#include <gyre/log.hpp>
#include <net/nats/channel.hpp>
#include <net/nats/close_on_exec.hpp>

#include <fmt/format.h>

#include <random>

namespace gyre::detail::nats {
namespace {

using Kind = Letter::Kind;

/// What sets this node's own subjects apart.
std::string make_node_id() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}{:08x}", random(), random(), random());
}

Link& link_of(void* closure) noexcept { return *static_cast<Link*>(closure); }

/// A reply counts as its request.
MessageKind message_kind_of(const Letter& letter) noexcept {
  if (letter.kind == Kind::send) return MessageKind::send;
  return letter.kind == Kind::publish ? MessageKind::publish : MessageKind::request;
}

}  // namespace

Link::Link(Node& node, ContextCore& context) : node_(node) {
  const std::string& cluster = node.settings().name;
  const std::string id = make_node_id() + '.';
  echo_prefix_ = subject_prefix(cluster, "echo") + id;
  connection_ = open();
  try {
    const std::scoped_lock lock(mutex_);
    subscriptions_ =
        std::make_unique<Subscriptions>(node, *connection_, context, subject_prefix(cluster, "reply") + id);
    registrar_ = std::make_unique<Registrar>(node, *connection_, echo_prefix_);
    // If it has broken already, the event has come or waits for the lock.
    if (natsConnection_Status(connection_.get()) == NATS_CONN_STATUS_CONNECTED)
      node.note_connected(size_limit_of(*connection_));
  } catch (...) {
    close();
    throw;
  }
}

OwnedConnection Link::open() {
  const Settings& settings = node_.settings();
  const OwnedOptions owned = make_options(settings, settings.servers);
  natsOptions* options = owned.get();
  constexpr int for_ever = -1;
  constexpr std::int64_t milliseconds_between_rounds = 250;
  check(natsOptions_SetMaxReconnect(options, for_ever));
  check(natsOptions_SetReconnectWait(options, milliseconds_between_rounds));
  check(natsOptions_SetPingInterval(options, to_milliseconds(settings.server_timeout)));
  check(natsOptions_UseGlobalMessageDelivery(options, true));
  constexpr int bytes_in_a_system_call = 128 << 10;
  check(natsOptions_SetIOBufSize(options, bytes_in_a_system_call));

  check(natsOptions_SetDisconnectedCB(
      options, [](natsConnection*, void* self) { link_of(self).on_disconnected(); }, this));
  check(natsOptions_SetReconnectedCB(
      options, [](natsConnection* from, void* self) { link_of(self).on_reconnected(*from); }, this));
  check(natsOptions_SetClosedCB(
      options, [](natsConnection* from, void* self) { link_of(self).on_closed(*from); }, this));
  check(natsOptions_SetErrorHandler(
      options,
      [](natsConnection*, natsSubscription*, natsStatus status, void* self) {
        link_of(self).on_error(status);
      },
      this));
  return connect(*options);
}

Link::~Link() { close(); }

void Link::close() noexcept {
  std::unique_lock lock(mutex_);
  is_closing_ = true;
  lock.unlock();
  natsConnection_Close(connection_.get());
  lock.lock();
  closed_.wait(lock, [this] { return has_closed_; });  // it is the last event
  lock.unlock();
  registrar_.reset();
  subscriptions_.reset();
  node_.outbox().set_connected(false);
  stop_awaiting_answers(node_.cause_of_end());
}

void Link::run() {
  Outbox& outbox = node_.outbox();
  while (!outbox.has_stopped_waiting()) {
    if (!carry_letters()) outbox.wait_for_letters();
  }

  carry_letters();
  subscriptions_->remove_all();
  outbox.close();
  carry_letters();
  outbox.abandon({Errc::closed, "the message was not sent: " + node_.cause_of_end()});
  const Settings& settings = node_.settings();
  if (outbox.is_connected() && !echoes(*connection_, *connection_, echo_prefix_, settings.server_timeout))
    log::warn("Cluster \"{}\" was left with no word from NATS, so its last messages may be lost",
              settings.name);
}

bool Link::carry_letters() {
  constexpr std::uint64_t bytes_between_reports = std::uint64_t{64} << 10U;
  Outbox& outbox = node_.outbox();
  if (!outbox.take(batch_)) return false;
  std::uint64_t reported = batch_.position();
  while (const std::optional<Letter> letter = batch_.next()) {
    has_given_up_ = has_given_up_ || !outbox.wait_for_connection();
    carry(*letter);
    if (!has_given_up_ && batch_.position() >= reported + bytes_between_reports)
      outbox.make_room(reported = batch_.position());
  }
  if (!has_given_up_) outbox.make_room(batch_.position());
  return true;
}

void Link::carry(const Letter& letter) {
  if (letter.is_message()) [[likely]] {
    if (has_given_up_)
      return give_up(letter, Errc::closed, node_.cause_of_end() + ", with no connection to NATS");
    write(letter);
  } else if (letter.kind == Kind::confirm) {
    registrar_->confirm(node_.take_registration(letter.number));
  } else if (letter.kind == Kind::unsubscribe) {
    subscriptions_->remove(*letter.channel);
  } else if (!node_.outbox().has_stopped_waiting()) {
    subscriptions_->add(*letter.channel);
  }
}

void Link::write(const Letter& letter) {
  // One that has timed out or been cancelled here is not sent after all.
  if (letter.kind == Kind::request && !node_.requests().mark_sent(letter.number)) return;

  const bool is_answer = letter.kind == Kind::reply || letter.kind == Kind::failure;
  // NOLINTBEGIN(bugprone-suspicious-stringview-data-usage): they end in a zero
  Outgoing outgoing{
      .subject =
          is_answer ? letter.reply_subject.data() : letter.channel->subject(message_kind_of(letter)).c_str(),
      .reply_subject =
          is_answer || letter.kind == Kind::publish ? nullptr : subscriptions_->reply_subject_for(letter),
      .field = {.name = is_answer ? error_field : headers_field, .value = letter.field_value.data()},
      .payload = letter.payload};
  // NOLINTEND(bugprone-suspicious-stringview-data-usage)

  natsStatus status = NATS_OK;
  if (letter.is_checked_send()) [[unlikely]] {
    status = publish(*connection_, outgoing, bin_);
    outgoing = {.subject = outgoing.reply_subject};  // its marker
  }
  if (status == NATS_OK)
    status = (batch_.is_at_end() ? publish_at_once : publish)(*connection_, outgoing, bin_);
  if (status == NATS_OK) [[likely]]
    return;
  // The server may have a lower limit than the one that there was when this was queued.
  const bool is_too_large = status == NATS_MAX_PAYLOAD;
  give_up(letter, is_too_large ? std::make_error_code(std::errc::message_size) : Errc::closed,
          "writing to NATS failed: " + describe(status));
}

void Link::give_up(const Letter& letter, std::error_code code, std::string_view cause) {
  const Error failure = letter.channel->error(message_kind_of(letter), code, cause);
  if (letter.is_checked_send()) {  // it is counted too, since a `closed` that nobody observes is quiet
    if (const auto check = node_.send_checks().take(letter.number)) check->fail(failure);
  }
  if (letter.kind != Kind::request) {
    const std::string_view opening = letter.reply_subject.empty() ? "" : "the answer to a ";
    node_.losses().add(Losses::Cause::unsent, fmt::format("{}{}", opening, failure.what()));
  } else if (const auto pending = node_.requests().take(letter.number)) {
    pending->reply_to.fail(failure);
  }
}

void Link::stop_awaiting_answers(std::string_view cause) {
  for (const Requests::Pending& pending : node_.requests().take_all_sent())
    pending.reply_to.fail(pending.channel->error(MessageKind::request, Errc::closed, cause));
  node_.send_checks().pass_all();
}

void Link::on_disconnected() {
  {
    const std::scoped_lock lock(mutex_);
    if (is_closing_) return;
    node_.note_disconnected();
    if (subscriptions_) subscriptions_->note_disconnected();
  }
  log::warn("Cluster \"{}\" lost its connection to NATS, and perhaps the messages that were on their way",
            node_.settings().name);
  stop_awaiting_answers("the connection to NATS broke before the reply came");
}

void Link::on_reconnected(natsConnection& connection) {
  close_on_exec(connection);
  node_.note_connected(size_limit_of(connection));
  log::info("Cluster \"{}\" is connected again, to {}", node_.settings().name, place_of(connection));
}

void Link::on_closed(natsConnection& connection) {
  const std::string cause = "NATS has ended the connection for good: " + last_complaint(connection);
  const std::scoped_lock lock(mutex_);
  if (!is_closing_) {
    log::error("Cluster \"{}\": {}", node_.settings().name, cause);
    node_.outbox().set_connected(false);
    node_.end(cause);
  }
  has_closed_ = true;
  closed_.notify_one();
}

void Link::on_error(natsStatus status) {
  const std::scoped_lock lock(mutex_);
  if (!registrar_) return;
  if (status == NATS_SLOW_CONSUMER) return;  // the subscription counts what it drops
  std::string words = describe(status);
  if (words.starts_with("Permissions Violation for Publish"))
    return node_.losses().add(Losses::Cause::unsent, words);
  log::error("Cluster \"{}\": NATS says: {}", node_.settings().name, words);
  registrar_->note_refusal(std::move(words));
}

}  // namespace gyre::detail::nats
