#include <tests/http/site.hpp>

#include <fmt/format.h>

namespace support {
namespace {

gyre::RuntimeOptions with_clock(gyre::RuntimeOptions options, const gyre::ManualClock& clock) {
  options.clock = clock;
  return options;
}

}  // namespace

std::string get(std::string_view target, std::string_view headers) {
  return fmt::format("GET {} HTTP/1.1\r\nHost: test\r\n{}\r\n", target, headers);
}

std::string post(std::string_view target, std::string_view body, std::string_view headers) {
  return post_head(target, body.size(), headers).append(body);
}

std::string post_head(std::string_view target, std::size_t length, std::string_view headers) {
  return fmt::format("POST {} HTTP/1.1\r\nHost: test\r\nContent-Length: {}\r\n{}\r\n", target, length,
                     headers);
}

std::string chunked_head(std::string_view target) {
  return fmt::format("POST {} HTTP/1.1\r\nHost: test\r\nTransfer-Encoding: chunked\r\n\r\n", target);
}

Site::Site(ContextKind kind, gyre::http::ServerOptions options, gyre::RuntimeOptions runtime_options)
    : runtime(with_clock(std::move(runtime_options), clock)),
      context(deploy_context(runtime, kind)),
      server(gyre::http::serve(context, std::move(options), [this](const gyre::http::Request& request) {
               handle(request);
             }).get()) {
  context.on_exception([this](const gyre::Error& error) { failures.add(error.what()); });
}

void Site::handle(const gyre::http::Request& request) {
  ++handled;
  const std::string target(request.target());
  const auto number = [&] { return std::stoul(target.substr(target.rfind('/') + 1)); };
  if (target == "/echo") {
    request.body().then([request](const std::string& body) { request.response().end(body); });
  } else if (target == "/hold") {
    const std::scoped_lock lock(mutex_);
    held_.push_back(request);
  } else if (target.starts_with("/bytes/")) {
    request.response().end(pattern(number()));
  } else if (target.starts_with("/status/")) {
    request.response().status(static_cast<int>(number())).end("text");
  } else {
    request.response().end(target);
  }
}

gyre::http::Request Site::held() {
  REQUIRE(eventually([this] {
    const std::scoped_lock lock(mutex_);
    return !held_.empty();
  }));
  const std::scoped_lock lock(mutex_);
  gyre::http::Request request = std::move(held_.front());
  held_.pop_front();
  return request;
}

gyre::http::Response held_response(Site& site, Client& client, std::string_view headers) {
  client.send(get("/hold", headers));
  return site.held().response();
}

std::string next_chunk(Client& client) {
  std::string line;
  while (!line.ends_with("\r\n")) line += client.read(1);
  std::string chunk = client.read(std::stoul(line, nullptr, 16));
  CHECK(client.read(2) == "\r\n");
  return chunk;
}

bool ends_with_status(Client& client, int status) {
  const Reply reply = client.reply();
  CHECK(reply.status == status);
  return reply.status == status && reply.value("Connection") == "close" && client.is_at_end();
}

}  // namespace support
