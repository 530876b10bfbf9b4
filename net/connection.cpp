#include <net/connection.hpp>

#include <net/connection_group.hpp>
#include <runtime/metrics/counters.hpp>

#include <fmt/format.h>

#include <cerrno>

namespace gyre::detail {
namespace {

constexpr std::size_t receive_buffer_size = largest_cached_block;

/// A socket with much to read goes on for a while, since its data is still in the cache.
constexpr std::chrono::microseconds longest_run_of_reads{250};

}  // namespace

Connection::Connection(ConnectionGroup& group, Transport transport)
    : Watcher(group.context(), std::move(transport.descriptor),
              {.read = true, .write = !transport.unsent.empty()}),
      group_(&group),
      output_(std::move(transport.unsent)),
      tls_(std::move(transport.tls)),
      peer_(transport.peer) {
  group.add(*this);
  Counters(context()).connection_opened();
  attend_to_tls();
}

void Connection::on_ready(Readiness readiness) noexcept {
  if (readiness.unwatchable) return break_off(ENOMEM);
  if (readiness.write && interest().write) {
    std::string_view nothing_more;
    if (!has_unsent() || send_now(nothing_more)) {
      set_interest({.read = interest().read, .write = has_unsent()});
      if (is_open()) on_output_moved();
    }
  }
  if (readiness.read && read_once()) keep_reading();
}

// Input.

bool Connection::read_once() noexcept { return is_open() && interest().read && on_readable(); }

void Connection::keep_reading() noexcept {
  const TimePoint end = real_now() + longest_run_of_reads;
  while (read_once() && real_now() < end) {
  }
}

void Connection::change_reading(bool is_reading) {
  set_interest({.read = is_reading, .write = interest().write});
  attend_to_tls();
}

bool Connection::receive() noexcept {
  if (!is_open() || !interest().read) return false;
  Buffer buffer(receive_buffer_size);
  const Transfer received =
      tls_ ? tls_->receive(descriptor(), buffer.room()) : receive_from(descriptor(), buffer.room());
  if (received.status == Transfer::Status::failed) {
    break_off(received.error);
  } else if (received.status == Transfer::Status::done) {
    on_input({.bytes = {buffer.room().data(), received.size}, .buffer = &buffer});
  }
  attend_to_tls();
  return received.size == receive_buffer_size;
}

/// The kernel knows nothing of what a session holds.
void Connection::attend_to_tls() noexcept {
  if (!tls_) return;
  if (interest().read && tls_->has_input()) repeat_event({.read = true});
  if (tls_->has_unsent()) await_room();
}

// Output.

void Connection::send_with(std::string_view more) noexcept {
  if (is_open() && !interest().write) send_now(more);
  if (!is_open()) return output_.clear();
  output_.append(more);
  set_interest({.read = interest().read, .write = has_unsent()});
}

/// Removes what was sent from the queue and from `more`. False if nothing has moved.
bool Connection::send_now(std::string_view& more) noexcept {
  const Transfer sent =
      tls_ ? tls_->send(descriptor(), output_.view(), more) : send_to(descriptor(), output_.view(), more);
  if (sent.status == Transfer::Status::failed) [[unlikely]] {
    on_send_failed();
    break_off(sent.error);
  }
  if (sent.status != Transfer::Status::done) return false;
  const std::size_t from_queue = std::min(sent.size, output_.size());
  output_.consume(from_queue);
  more.remove_prefix(sent.size - from_queue);
  return true;
}

bool Connection::finish_output() noexcept {
  Connection::flush();
  if (tls_ && output_.empty()) {
    tls_->end_output();
    Connection::flush();
  }
  return is_open() && !has_unsent();
}

// Deadlines.

void Connection::arm(TimePoint deadline) {
  if (!is_open() || (!deadline_ && deadline == TimePoint::max())) return;
  if (!deadline_) deadline_ = std::make_unique<Deadline>(*this);
  deadline_->time = deadline;
  if (deadline != TimePoint::max()) deadline_->arm(context(), deadline);
}

void Connection::on_due() noexcept {
  // A context that was busy has not looked at the socket, so the peer may have been in time.
  if (deadline_->time <= context().now()) on_ready({.read = true, .write = has_unsent()});
  if (!is_open()) return;
  if (deadline_->time > context().now()) return arm(deadline_->time);
  deadline_->time = TimePoint::max();
  on_deadline();
}

// Closing.

void Connection::leave() noexcept {
  if (deadline_) deadline_->disarm();
  Listed<Connection>::unlist();
  Counters(context()).connection_closed();
}

void Connection::disconnect(const Result<>& outcome) noexcept {
  if (!is_open()) return;
  close_descriptor();
  tls_.reset();
  output_.clear();
  leave();
  on_closed(outcome);
  group_->on_member_left();
}

void Connection::reset(const Result<>& outcome) noexcept {
  if (is_open()) reset_on_close(descriptor());
  disconnect(outcome);
}

void Connection::cut_off() noexcept {
  const Error cause(Errc::closed, fmt::format("the connection to {} was cut off", peer_.to_string()));
  has_unsent() || is_output_unfinished() ? reset(cause) : disconnect(cause);
}

void Connection::break_off(int error) noexcept {
  const std::string cause = error == 0 && tls_ ? tls_->failure() : std::system_category().message(error);
  // A failure of this side's own must not look like a proper end to the peer.
  reset(Error(Errc::closed, fmt::format("the connection to {} broke: {}", peer_.to_string(), cause)));
}

Result<Transport> Connection::hand_over() {
  Result<Descriptor> socket = take_descriptor();
  if (!socket) {
    reset(socket.error());
    return socket.error();
  }
  Transport transport{.descriptor = std::move(socket).value(),
                      .peer = peer_,
                      .tls = std::move(tls_),
                      .unsent = std::move(output_)};
  leave();
  on_closed({});
  return transport;
}

}  // namespace gyre::detail
