// The sample `reverse_proxy` and nginx, each before the floor.

#include "bench/http/floor.hpp"
#include "bench/http/nginx.hpp"
#include "bench/server/entries.hpp"

#include <fmt/format.h>

namespace bench {
namespace {

/// `proxy_to(port)` is a proxy for a floor, which runs on the same core.
Entry proxied(const std::function<Server(std::uint16_t)>& proxy_to) {
  const Server server = [proxy_to](const Traffic& traffic, const Listening& listening) {
    const ServerProcess floor(floor_server<HeadCounter>(FloorWaiting::block), traffic);
    proxy_to(floor.port())(traffic, listening);
  };
  return full_load({"http/proxy", 0, {13, 37'000}}, server,
                   [](std::size_t size) { return http_traffic(plain_request, 64, 1, size); });
}

Server sample_proxy(std::uint16_t upstream) {
  return [upstream](const Traffic& /*traffic*/, const Listening& listening) {
    const ReservedPort reserved;
    listening(reserved.port);
    // Its first line would only disturb the table.
    checked(::dup2(checked(::open("/dev/null", O_WRONLY | O_CLOEXEC), "open"), STDERR_FILENO), "dup2");
    checked(
        ::execl(REVERSE_PROXY_PROGRAM, "reverse_proxy", fmt::format("http://127.0.0.1:{}", upstream).c_str(),
                "--port", std::to_string(reserved.port).c_str(), nullptr),
        "exec reverse_proxy");
  };
}

/// It keeps its connections, sends the sample's headers, and has room for a whole body without a file.
Server nginx_proxy(std::uint16_t upstream) {
  return nginx_server(
      "location / { proxy_pass http://floor; proxy_http_version 1.1; proxy_set_header Connection ''; "
      "proxy_set_header Via '1.1 gyre'; "
      "proxy_set_header X-Forwarded-For $remote_addr; proxy_set_header X-Forwarded-Host $http_host; "
      "proxy_buffer_size 64k; proxy_buffers 4 64k; proxy_max_temp_file_size 0; }",
      {},
      fmt::format("upstream floor {{ server 127.0.0.1:{}; keepalive 256; keepalive_requests 1000000000; }}",
                  upstream));
}

const Contender gyre{"gyre", {proxied(sample_proxy)}};
const Contender nginx{"nginx", {proxied(nginx_proxy)}};

}  // namespace
}  // namespace bench
