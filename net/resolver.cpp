#include <net/resolver.hpp>

#include <net/native_address.hpp>
#include <runtime/runtime_core.hpp>

#include <fmt/format.h>
#include <netdb.h>

#include <cerrno>

namespace gyre::detail {
namespace {

Result<std::vector<net::SocketAddress>> look_up(const std::string& host, std::uint16_t port, int flags) {
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  hints.ai_flags = flags | AI_NUMERICSERV;
  addrinfo* first = nullptr;
  const int failure = ::getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &first);
  if (failure == EAI_SYSTEM) {
    const int number = errno;
    return Error::from_errno(number, fmt::format("resolve \"{}\"", host));
  }
  if (failure != 0)
    return Error(Errc::not_found, fmt::format("resolve \"{}\": {}", host, ::gai_strerror(failure)));

  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(first, ::freeaddrinfo);
  std::vector<net::SocketAddress> addresses;
  for (const addrinfo* each = first; each != nullptr; each = each->ai_next) {
    addresses.push_back(NativeAddress(each->ai_addr, each->ai_addrlen).to_address());
  }
  return addresses;
}

}  // namespace

Future<std::vector<net::SocketAddress>> resolve(const Context& context, std::string host,
                                                std::uint16_t port) {
  if (host.empty() || host.find('\0') != std::string::npos) {
    return Error(Errc::invalid_argument, "the host must be a name or an address, such as \"0.0.0.0\"");
  }
  if (auto numeric = look_up(host, port, AI_NUMERICHOST)) return numeric;
  const WorkerPool pool = ContextState::of(context).runtime().pools().named("gyre-resolver", {});
  return context.execute_blocking([host = std::move(host), port] { return look_up(host, port, 0); },
                                  {.ordered = false, .abandon = true, .pool = pool});
}

}  // namespace gyre::detail
