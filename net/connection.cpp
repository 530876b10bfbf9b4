#include <net/connection.hpp>

#include <net/system_calls.hpp>

namespace gyre::detail {

void Connection::close() noexcept {
  if (!is_open()) return;
  close_descriptor();
  disarm();
  context().post([this] { delete this; });
  on_closed();
}

void Connection::on_ready(Readiness readiness) noexcept {
  if (readiness.unwatchable) return close();
  if (readiness.write && interest().write) {
    std::string_view nothing_more;
    if (send_now(nothing_more)) {
      set_interest({.read = interest().read, .write = !output_.empty()});
      on_output_moved();
    }
  }
  if (readiness.read) receive();
}

void Connection::receive() noexcept {
  if (!is_open() || !interest().read) return;
  // The thread's block cache gives the same block each time.
  constexpr std::size_t buffer_size = std::size_t{64} * 1024;
  auto* buffer = static_cast<char*>(allocate_block(buffer_size));
  const Transfer received = receive_from(descriptor(), {buffer, buffer_size});
  if (received.status == Transfer::Status::done) on_input({buffer, received.size});
  deallocate_block(buffer, buffer_size);
  if (received.status == Transfer::Status::failed) close();
}

void Connection::send(std::string_view more) noexcept {
  if (is_open() && !interest().write) send_now(more);
  if (!is_open()) return output_.clear();
  output_.append(more);
  set_interest({.read = interest().read, .write = !output_.empty()});
}

/// Removes what was sent from the queue and from `more`. False if that is nothing.
bool Connection::send_now(std::string_view& more) noexcept {
  const Transfer sent = send_to(descriptor(), output_.view(), more);
  if (sent.status == Transfer::Status::failed) close();
  const std::size_t from_queue = std::min(sent.size, output_.size());
  output_.consume(from_queue);
  more.remove_prefix(sent.size - from_queue);
  return sent.size > 0;
}

void Connection::end_output() noexcept { shut_down_output(descriptor()); }

void Connection::on_due() noexcept {
  // A context that was busy has not looked at the socket, so the peer may have been in time.
  if (deadline_ <= context().now()) on_ready({.read = true, .write = true});
  if (!is_open()) return;
  if (deadline_ > context().now()) return set_deadline(deadline_);
  deadline_ = TimePoint::max();
  on_deadline();
}

}  // namespace gyre::detail
