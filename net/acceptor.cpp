#include <net/acceptor.hpp>

#include <gyre/log.hpp>

#include <cerrno>

namespace gyre::detail {
namespace {

using namespace std::chrono_literals;

constexpr int accepts_per_turn = 16;
constexpr auto backoff = 50ms;
constexpr auto between_warnings = 10s;

/// Linux hands on the pending error of the new connection. The next one is not affected.
bool concerns_one_connection(int error) noexcept {
  return error == ECONNABORTED || error == EINTR || error == EPROTO || error == EPERM ||
         error == ENOPROTOOPT || error == ENETDOWN || error == ENETUNREACH || error == EHOSTDOWN ||
         error == EHOSTUNREACH || error == EOPNOTSUPP;
}

}  // namespace

Acceptor::Acceptor(ContextCore& context, ListeningSocket socket, Callback<bool()> has_room, Sink sink)
    : Watcher(context, std::move(socket.descriptor), {.read = true}),
      pin_(&context),
      name_(socket.endpoint.to_string()),
      has_room_(std::move(has_room)),
      sink_(std::move(sink)) {
  if (!join(context, Kind::other)) close();
}

Future<> Acceptor::close() {
  Resource::unlist();
  disarm();
  close_descriptor();
  has_room_ = {};
  sink_ = {};
  return {};
}

void Acceptor::on_ready(Readiness readiness) noexcept {
  if (readiness.unwatchable) return back_off(ENOMEM);
  for (int attempt = 0; attempt < accepts_per_turn; ++attempt) {
    if (!has_room_()) return set_interest({});
    AcceptedSocket accepted = accept_from(descriptor());
    if (accepted.descriptor) {
      sink_(std::move(accepted));
    } else if (accepted.error == EAGAIN) {
      return;
    } else if (!concerns_one_connection(accepted.error)) {
      return back_off(accepted.error);
    }
  }
}

/// Out of descriptors or memory, the socket stays readable, and the loop would spin on it. A poller that had
/// no room for the socket is asked again too.
void Acceptor::back_off(int error) noexcept {
  const TimePoint now = context().now();
  set_interest({});
  arm(context(), now + backoff);
  if (now < next_warning_) return;
  next_warning_ = now + between_warnings;
  log::warn("{}; new connections wait", Error::from_errno(error, "accept " + name_).what());
}

}  // namespace gyre::detail
