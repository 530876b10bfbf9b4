#include "bench/http/client_rows.hpp"
#include "bench/http/messages.hpp"

#include <gyre/gyre.hpp>
#include <gyre/http.hpp>

namespace bench {
namespace {

using gyre::Future;

class GyreClient final : public HttpClient {
 public:
  GyreClient(std::size_t connections, gyre::Waiting waiting)
      : runtime_({.loops = 1, .waiting = waiting}),
        client_(context_, {.max_connections = connections}),
        connections_(connections) {}

  Count get(const std::string& url, Count requests) override {
    Count right = 0;
    const auto ask = [&]() -> Future<> {
      while (requests-- > 0) {
        const gyre::http::ClientResponse response = co_await client_.get(url);
        if (response.status() == 200 && response.body() == greeting) ++right;
      }
    };
    std::vector<Future<>> askers(connections_);
    for (Future<>& asker : askers) asker = context_.spawn(ask);
    for (Future<>& asker : askers) asker.get();
    return right;
  }

  std::uint64_t download(const std::string& url) override {
    std::uint64_t size = 0;
    const auto count = [&]() -> Future<> {
      const gyre::net::Reader body = (co_await client_.stream({.url = url})).body();
      body.on_data([&size](std::string_view piece) { size += piece.size(); });
      co_await body.ended();
    };
    context_.spawn(count).get();
    return size;
  }

 private:
  gyre::Runtime runtime_;
  gyre::Context context_ = runtime_.get_or_create_context();
  gyre::http::Client client_;
  std::size_t connections_;
};

ClientContender::Make gyre_client(gyre::Waiting waiting) {
  return [waiting](std::size_t connections) { return std::make_unique<GyreClient>(connections, waiting); };
}

const ClientContender by_default{"gyre", gyre_client(gyre::Waiting::adaptive)};
const ClientContender sleeping{"gyre_block", gyre_client(gyre::Waiting::block)};

}  // namespace
}  // namespace bench
