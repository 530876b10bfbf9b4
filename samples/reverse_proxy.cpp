// Passes every request on to another server. Bodies are piped both ways at the pace of the slower side, so
// one of any size takes the same memory.

#include "command_line.hpp"

#include <gyre/gyre.hpp>
#include <gyre/http.hpp>

#include <array>
#include <span>

namespace {

using gyre::http::Header;

bool is_same(std::string_view name, std::string_view other) {
  const auto lower = [](char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; };
  return std::ranges::equal(name, other, {}, lower, lower);
}

bool is_among(std::string_view name, std::span<const std::string_view> names) {
  return std::ranges::any_of(names, [name](std::string_view each) { return is_same(name, each); });
}

constexpr auto hop_by_hop =
    std::to_array<std::string_view>({"Connection", "Keep-Alive", "Proxy-Authenticate", "Proxy-Authorization",
                                     "Proxy-Connection", "TE", "Transfer-Encoding", "Upgrade"});

/// What a caller says about where it came from cannot be trusted.
constexpr auto not_from_callers = std::to_array<std::string_view>(
    {"Host", "Expect", "Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto"});

/// Tells which of a message's headers and trailers are about more than one connection (RFC 9110,
/// section 7.6.1).
class EndToEnd {
 public:
  explicit EndToEnd(const std::vector<Header>& headers) {
    for (auto [name, list] : headers) {
      while (is_same(name, "Connection") && !list.empty()) {
        const std::string_view option = list.substr(0, list.find_first_of(", \t"));
        list.remove_prefix(std::min(option.size() + 1, list.size()));
        if (!option.empty() && !is_among(option, hop_by_hop)) options_.push_back(option);
      }
    }
  }

  [[nodiscard]] bool has(const Header& field) const {
    return !is_among(field.name, hop_by_hop) && !is_among(field.name, options_);
  }

 private:
  std::vector<std::string_view> options_;
};

/// Those of a caller's `fields` that are passed on, with room for the proxy's own.
gyre::http::Headers passed_on(const std::vector<Header>& fields, const EndToEnd& end_to_end) {
  gyre::http::Headers kept;
  kept.reserve(fields.size() + 3);
  for (const Header& field : fields) {
    if (end_to_end.has(field) && !is_among(field.name, not_from_callers))
      kept.emplace_back(field.name, field.value);
  }
  return kept;
}

int status_for(const gyre::Error& error) {
  if (error.code() == gyre::Errc::timeout) return 504;
  return error.code() == gyre::Errc::overloaded ? 503 : 502;
}

class ReverseProxy : public gyre::Verticle {
 public:
  ReverseProxy(int port, std::string origin) : port_(port), origin_(std::move(origin)) {}

  gyre::Future<> start() override {
    // Redirects and gzip are for the caller to deal with.
    const gyre::http::Client client(
        context(), {.max_connections = 256, .max_redirects = 0, .decompress = false, .user_agent = ""});
    const gyre::http::Server server = co_await gyre::http::serve(
        context(), {.port = port_},
        [this, client](gyre::http::Request request) { return pass_on(client, std::move(request)); });
    gyre::log::info("Open http://127.0.0.1:{}/ for {}", server.port(), origin_);
  }

 private:
  [[nodiscard]] gyre::http::ClientRequest onward(const gyre::http::Request& request) const {
    const std::vector<Header> headers = request.headers();
    const EndToEnd end_to_end(headers);
    gyre::http::ClientRequest next{.method = std::string(request.method()),
                                   .url = origin_ + std::string(request.target()),
                                   .headers = passed_on(headers, end_to_end)};
    next.headers.emplace_back("Via", request.version() == "HTTP/1.0" ? "1.0 gyre" : "1.1 gyre");
    next.headers.emplace_back("X-Forwarded-For", request.remote_address().host());
    next.headers.emplace_back("X-Forwarded-Host", request.header("Host").value_or(""));
    if (request.header("Transfer-Encoding")) {
      next.trailers = [request, end_to_end] { return passed_on(request.trailers(), end_to_end); };
    }
    if (next.trailers || request.header("Content-Length").value_or("0") != "0")
      next.body = request.body_stream();
    return next;
  }

  gyre::Future<> pass_on(const gyre::http::Client& client, gyre::http::Request request) const {
    const gyre::http::Response& response = request.response();
    // Any other target could change the host that the URL names.
    if (!request.target().starts_with('/')) co_return response.status(400).end();

    const auto answer = co_await client.stream(onward(request)).result();
    if (!answer) {
      gyre::log::warn("{}", answer.error().what());
      co_return response.status(status_for(answer.error())).end();
    }
    // HTTP has no such status (RFC 9110, section 15).
    if (answer.value().status() > 599) co_return response.status(502).end();
    response.status(answer.value().status());
    const std::vector<Header> headers = answer.value().headers();
    const EndToEnd end_to_end(headers);
    for (const Header& header : headers) {
      if (end_to_end.has(header)) response.add_header(header.name, header.value);
    }
    // If either side fails, both are aborted, so the caller never takes a part for the whole.
    const auto piped =
        co_await gyre::net::pipe(answer.value().body(), response.stream(), {.end = false}).result();
    if (!piped && piped.error().code() != gyre::Errc::closed) gyre::log::warn("{}", piped.error().what());
    for (const Header& trailer : answer.value().trailers()) {
      if (end_to_end.has(trailer)) response.trailer(trailer.name, trailer.value);
    }
    response.end();
  }

  int port_;
  std::string origin_;
};

/// With a path, a target such as `/../` could reach what lies beside it.
std::string origin_of(std::string url) {
  if (url.ends_with('/')) url.pop_back();
  const bool has_scheme = url.starts_with("http://") || url.starts_with("https://");
  if (!has_scheme || url.find_first_of("/?#", url.find("//") + 2) != std::string::npos) {
    throw std::invalid_argument(fmt::format("the URL must be like http://HOST:PORT, not \"{}\"", url));
  }
  return url;
}

int run(const sample::Flags& flags) {
  gyre::Runtime runtime;
  runtime.deploy<ReverseProxy>({}, flags.port.value_or(8080), origin_of(flags.url)).get();
  return runtime.run_until_signal() ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) {
  return sample::main(argc, argv, run, {sample::url_argument, sample::port_flag});
}
