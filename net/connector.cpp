#include <net/connector.hpp>

#include <gyre/combinators.hpp>
#include <gyre/net/resolve.hpp>
#include <net/awaited_descriptor.hpp>
#include <net/native_address.hpp>
#include <net/tls/context.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace gyre::detail {
namespace {

using namespace std::chrono_literals;

/// How long an address has to itself before the next is tried beside it (RFC 8305, section 5).
constexpr auto head_start = 250ms;

/// The attempts to reach one target. Its own coroutine keeps it alive for the others.
class Connector {
 public:
  Connector(Context context, net::ConnectOptions options)
      : context_(std::move(context)), options_(std::move(options)), action_("connect " + target()) {}

  Future<Transport> run() {
    check_port(options_.port, action_).value();
    check(options_.socket).value();
    Result<Transport> opened = co_await open().timeout(options_.timeout).result();
    if (opened || opened.error().code() != Errc::timeout) co_return std::move(opened);
    co_return Error(Errc::timeout, fmt::format("{}: {}", action_, opened.error().what()));
  }

 private:
  [[nodiscard]] std::string target() const {
    if (!options_.path.empty()) return options_.path;
    const bool is_ipv6 = options_.host.contains(':');
    return is_ipv6 ? fmt::format("[{}]:{}", options_.host, options_.port)
                   : fmt::format("{}:{}", options_.host, options_.port);
  }

  Future<Transport> open() {
    std::shared_ptr<TlsContext> tls;
    if (options_.tls) tls = co_await load_tls(context_, *options_.tls);
    Future<Transport> connected =
        options_.path.empty() ? try_each_address() : attempt(Endpoint::of_path(options_.path));
    Transport transport = co_await std::move(connected);
    if (!tls) co_return std::move(transport);
    co_return co_await tls->handshake(context_, std::move(transport), options_.host);
  }

  Future<Transport> try_each_address() {
    std::vector<net::SocketAddress> addresses = co_await net::resolve(context_, options_.host, options_.port);
    if (addresses.size() == 1) co_return co_await attempt({.address = addresses.front()});

    alternate_families(addresses);
    std::vector<Future<Transport>> attempts;
    Future<> turn;
    for (const net::SocketAddress& address : addresses) {
      const Promise<> next(context_);
      attempts.push_back(attempt_in_turn(address, std::exchange(turn, next.future()), next));
    }
    turn.cancel();
    co_return co_await any(std::move(attempts));
  }

  /// So that a family that is cut off delays the other by one head start only.
  static void alternate_families(std::vector<net::SocketAddress>& addresses) {
    for (auto place = addresses.begin() + 1; place != addresses.end(); ++place) {
      const auto other = std::find_if(
          place, addresses.end(), [&](const auto& each) { return each.is_ipv6() != place[-1].is_ipv6(); });
      if (other == addresses.end()) return;
      std::rotate(place, other, other + 1);
    }
  }

  Future<Transport> attempt_in_turn(net::SocketAddress address, Future<> turn, Promise<> next) {
    co_await std::move(turn);
    const Timer timer = context_.set_timer(head_start, [next] { next.complete(); });
    Result<Transport> outcome = co_await attempt({.address = address}).result();
    timer.cancel();
    if (!outcome && outcome.error().code() != Errc::cancelled) next.complete();
    co_return std::move(outcome);
  }

  Future<Transport> attempt(Endpoint endpoint) {
    Result<Descriptor> begun = begin_connecting(endpoint, options_.socket, action_);
    if (!begun) co_return begun.error();
    AwaitedDescriptor socket(context_, std::move(begun).value(), {.write = true});
    co_await socket.until({.write = true});
    if (const int error = take_error(socket.descriptor())) co_return Error::from_errno(error, action_);
    co_return Transport{.descriptor = socket.take_descriptor().value(), .peer = endpoint.address};
  }

  Context context_;
  net::ConnectOptions options_;
  std::string action_;
};

}  // namespace

Future<Transport> open_transport(Context context, net::ConnectOptions options) {
  Connector connector(std::move(context), std::move(options));
  co_return co_await connector.run().result();
}

}  // namespace gyre::detail
