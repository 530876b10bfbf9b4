#include <tests/fuzz/rig.hpp>

#include <gyre/metrics.hpp>

#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <cerrno>

namespace fuzz {
namespace {

using gyre::detail::Descriptor;

bool is_readable(int descriptor) {
  pollfd watched{.fd = descriptor, .events = POLLIN, .revents = 0};
  while (::poll(&watched, 1, 0) < 0) require(errno == EINTR);  // libFuzzer has an alarm
  return watched.revents != 0;
}

/// `attach` is `bind` or `connect`.
Descriptor open_socket(const std::string& path, int (*attach)(int, const sockaddr*, socklen_t)) {
  sockaddr_un address{};
  address.sun_family = AF_UNIX;
  require(path.size() < sizeof address.sun_path);
  path.copy(address.sun_path, path.size());
  Descriptor socket(::socket(AF_UNIX, SOCK_STREAM, 0));
  require(attach(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0);
  return socket;
}

}  // namespace

Rig::Rig()
    : runtime_({.loops = 1,
                .waiting = gyre::Waiting::block,
                .clock = gyre::ManualClock(),
                .checker = {.enabled = false},
                .per_loop = {{.host = &loop_}}}),
      context_(runtime_.get_or_create_context()) {
  context_.on_exception([](const gyre::Error& error) { require_same(error.what(), "no failure"); });
}

void Rig::settle() {
  while (is_readable(loop_.descriptor())) loop_.run_turn();
}

void Rig::require_no_connections() {
  settle();
  require(runtime_.metrics().loops.at(0).connections == 0);
}

Peer Peer::connect(Rig& rig, const std::string& path) { return {rig, open_socket(path, ::connect)}; }

void Peer::send(std::string_view piece) {
  const ssize_t sent = ::send(socket_.get(), piece.data(), piece.size(), MSG_NOSIGNAL);
  collect();
  require(sent < 0 ? has_ended_ : static_cast<std::size_t>(sent) == piece.size());
}

void Peer::send_each(const Pieces& pieces) {
  for (const std::string_view piece : pieces) send(piece);
}

void Peer::finish() {
  ::shutdown(socket_.get(), SHUT_WR);
  collect();
}

void Peer::collect() {
  std::array<char, 4096> block;
  for (rig_->settle(); !has_ended_; rig_->settle()) {
    const ssize_t count = ::recv(socket_.get(), block.data(), block.size(), MSG_DONTWAIT);
    if (count < 0 && errno == EAGAIN) return;
    has_ended_ = count <= 0;
    if (count > 0) received_.append(block.data(), static_cast<std::size_t>(count));
  }
}

Listener::Listener(Rig& rig) : rig_(&rig), path_(rig.path("listener")), socket_(open_socket(path_, ::bind)) {
  require(::listen(socket_.get(), 1) == 0);
}

std::optional<Peer> Listener::accept() const {
  rig_->settle();
  if (!is_readable(socket_.get())) return std::nullopt;
  Peer peer(*rig_, Descriptor(::accept(socket_.get(), nullptr, nullptr)));
  peer.collect();
  return peer;
}

}  // namespace fuzz
