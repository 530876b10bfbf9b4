#include <net/stream_connection.hpp>

#include <net/connection_group.hpp>
#include <runtime/runtime_core.hpp>
#include <runtime/text.hpp>

#include <fmt/format.h>

namespace gyre {
namespace detail {

using namespace std::chrono_literals;

StreamConnection::Settings StreamConnection::Settings::checked() const {
  check(queue).value();
  if (idle_timeout && idle_timeout->count() <= 0) {
    throw Error(Errc::invalid_argument, "a socket's idle_timeout must be above zero");
  }
  return *this;
}

net::Socket StreamConnection::make(ConnectionGroup& group, Transport transport, const Settings& settings) {
  const auto made = Ref<Stream>::adopt(new StreamConnection(group, std::move(transport), settings));
  return Access::make<net::Socket>(*made);
}

StreamConnection::StreamConnection(ConnectionGroup& group, Transport transport, const Settings& settings)
    : SocketStream(group, std::move(transport), settings.queue),
      is_half_open_(settings.half_open),
      idle_limit_(settings.idle_timeout.value_or(0s)) {
  note_activity();
}

std::string StreamConnection::describe() const { return "the socket to " + peer().to_string(); }

void StreamConnection::note_activity() noexcept {
  if (idle_limit_.count() > 0) set_deadline(after(context().now(), idle_limit_));
}

// Input. Reading is turned off only when input comes that nobody wants, so a coroutine that is between two
// reads costs no system call.

bool StreamConnection::on_readable() noexcept {
  if (wants_input() || !is_input_open()) return receive();
  set_reading(false);
  return false;
}

void StreamConnection::on_reader_changed() noexcept {
  if (!has_peer_ended_ && (wants_input() || !is_input_open())) set_reading(true);
  close_if_drained();
  if (!is_input_open()) close_what_has_ended();
}

void StreamConnection::on_input(const Piece& piece) noexcept {
  if (piece.bytes.empty()) return on_end_of_input();
  if (!is_input_open()) return;
  note_activity();
  has_delivered_ = true;
  deliver(piece);
  flush_answers();
}

void StreamConnection::on_end_of_input() noexcept {
  has_peer_ended_ = true;
  set_reading(false);
  const bool ends_output = has_users_handler() && !is_half_open_;
  if (tls() != nullptr && tls()->was_cut_short()) {
    end_input(
        Error(Errc::closed, describe() + " ended without TLS's close_notify, so it may have been cut short"));
  } else {
    end_input();
  }
  // Behind those who waited for the end, so that they can still write a last answer.
  if (ends_output) context().post([self = Ref(this)] { self->stop_writes(); });
  close_what_has_ended();
}

// Output.

void StreamConnection::put(std::string_view bytes, Content /*content*/) {
  if (!interest().write) note_activity();  // else they only join what the peer has not taken
  send(bytes);
  note_output();
}

void StreamConnection::on_output_moved() noexcept {
  note_activity();
  set_queued(output().size());
  close_what_has_ended();
}

// Closing.

void StreamConnection::drain() noexcept {
  if (announce_shutdown()) return;
  context().post([self = Ref(this)] {
    if (self->wants_input()) self->receive();  // a request that has reached the kernel is in flight too
    self->is_draining_ = true;
    self->close_if_drained();
  });
}

void StreamConnection::set_served(bool is_served) noexcept {
  is_served_ = is_served;
  close_if_drained();
}

void StreamConnection::close_if_drained() noexcept {
  if (!is_draining_ || is_handler_busy()) return;
  // What a pipe has read may yet be answered, by way of another.
  const bool awaits_request = has_reader() || has_users_handler() || (wants_input() && !has_delivered_);
  if (is_served_ && (is_mid_pipe() || !awaits_request)) return;
  is_draining_ = false;
  if (is_mid_pipe()) return abort(Error(Errc::closed, describe() + " was closed in the middle of a pipe"));
  close();
}

void StreamConnection::close_what_has_ended() noexcept {
  if (!is_open() || is_output_open()) return;
  const bool is_closing = !is_input_open();
  if (is_output_ending() && finish_output()) {
    if (!has_peer_ended_) shut_down_output(descriptor());
    has_output_ended_ = true;
    end_output();
  }
  if (!is_open() || !is_closing) return;
  if (has_output_ended_ && has_peer_ended_) return disconnect();
  if (has_output_ended_ && !is_lingering_) {
    is_lingering_ = true;
    set_deadline(TimePoint::max());
    context().post([self = Ref(this)] { self->linger({}); });
  } else if (!has_output_ended_ && idle_limit_.count() == 0) {
    idle_limit_ = closing_stall_limit;
    note_activity();
  }
}

/// No event says that data has been acknowledged, so this looks again after growing pauses.
void StreamConnection::linger(std::chrono::nanoseconds stalled_for) noexcept {
  receive();
  if (!is_open()) return;
  if (has_kernel_moved_on()) stalled_for = {};
  if (unacknowledged() == 0 || stalled_for >= closing_stall_limit) return disconnect();

  const auto pause = std::clamp<std::chrono::nanoseconds>(stalled_for, 1ms, 100ms);
  // The network keeps real time, even if the context's clock is a manual one.
  const RuntimeCore& runtime = ContextState::of(context()).runtime();
  const Context& clock = runtime.manual_time() != nullptr ? runtime.supervisor() : group().handle();
  clock.sleep(pause).on_complete([self = Ref(this), stalled_for, pause](const Result<>& slept) {
    slept ? self->linger(stalled_for + pause) : self->disconnect();
  });
}

/// Whether what the kernel holds for the peer has changed since the last look.
bool StreamConnection::has_kernel_moved_on() noexcept {
  const std::uint32_t before = backlog_seen_;
  backlog_seen_ = unacknowledged() & 0xff'ff'ffU;
  return backlog_seen_ != before;
}

void StreamConnection::on_deadline() noexcept {
  if (is_lingering_) return;
  if (!has_unsent() && has_kernel_moved_on()) return note_activity();
  const bool drops_output = has_unsent();
  const bool cuts_short = drops_output || is_mid_pipe();
  fail(Error(Errc::timeout, fmt::format("{} was idle for {}", describe(), to_text(idle_limit_))),
       drops_output);
  cuts_short ? reset() : disconnect();
}

}  // namespace detail

namespace net {
namespace {

using Event = detail::Stream::Event;

detail::StreamConnection& connection_of(const Reader& socket) {
  return static_cast<detail::StreamConnection&>(detail::stream_of(socket));
}

/// Null once it has closed. Throws on the wrong thread.
const detail::Connection* open_connection_of(const Socket& socket, const char* call) {
  const detail::StreamConnection& connection = connection_of(socket);
  return connection.check_caller(call) && connection.is_open() ? &connection : nullptr;
}

}  // namespace

Future<> Socket::closed() const { return connection_of(*this).wait_for(Event::both_ends); }

Future<> Socket::shutdown_requested() const { return connection_of(*this).wait_for(Event::shutdown); }

const SocketAddress& Socket::remote_address() const { return connection_of(*this).peer(); }

SocketAddress Socket::local_address() const {
  const detail::Connection* connection = open_connection_of(*this, "local_address()");
  if (connection == nullptr) throw Error(Errc::closed, connection_of(*this).describe() + " has closed");
  return detail::local_address_of(connection->descriptor()).value();
}

std::optional<TlsInfo> Socket::tls() const {
  const detail::Connection* connection = open_connection_of(*this, "tls()");
  if (connection == nullptr || connection->tls() == nullptr) return std::nullopt;
  return connection->tls()->info();
}

int Socket::native_descriptor() const {
  const detail::Connection* connection = open_connection_of(*this, "native_descriptor()");
  return connection != nullptr ? connection->descriptor() : -1;
}

}  // namespace net
}  // namespace gyre
