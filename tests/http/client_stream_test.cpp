// Bodies that the client streams, both ways.

#include <tests/http/scripted_server.hpp>

using namespace support;
using namespace std::chrono_literals;
using gyre::Errc;
using gyre::Future;
using gyre::http::StreamedResponse;
using gyre::net::Writer;
using HttpClient = gyre::http::Client;

namespace {

std::string head_of_length(std::size_t length) {
  return fmt::format("HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n", length);
}

Future<> write_for_ever(Writer writer) {
  const std::string piece(65'536, 'a');
  while (true) co_await writer.write(piece);
}

/// Writes a byte, and another once `go_on` is ready.
gyre::http::RequestBody in_two_parts(const gyre::Promise<>& go_on) {
  return [go_on](Writer writer) -> Future<> {
    co_await writer.write("a");
    co_await go_on.future();
    co_await writer.write("b");
  };
}

}  // namespace

TEST_CASE("a body goes through a server and back at once, with neither side holding it") {
  Host host(each_context_kind());
  const auto reflect = [](const gyre::http::Request& request) {
    return gyre::net::pipe(request.body_stream(), request.response().stream());
  };
  const std::string url =
      fmt::format("http://127.0.0.1:{}/", gyre::http::serve(host.context, {}, reflect).get().port());
  const HttpClient client(host.context);
  const std::string text = pattern(huge);
  const auto write = [&](Writer writer) -> Future<> {
    for (std::size_t at = 0; at < huge; at += 50'000)
      co_await writer.write(std::string_view(text).substr(at, 50'000));
  };
  const StreamedResponse first = client.stream({.method = "PUT", .url = url, .body = write}).get();
  const StreamedResponse second = client.stream({.method = "PUT", .url = url, .body = first.body()}).get();
  CHECK((host.read_all(second.body()).get() == text));
  CHECK(host.failures.lines() == Lines{});
}

TEST_CASE("a body that is asked for late is all there, with its trailers") {
  const Host host(each_context_kind());
  const ScriptedServer server;
  auto call = HttpClient(host.context).stream({.url = server.url()});
  Peer peer = server.accept_request();
  peer.send("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n4\r\nlate\r\n0\r\nSum: 4\r\n\r\n");
  const StreamedResponse streamed = call.get();
  peer.wait_until_taken();
  peer.close();
  host.clock.advance(1h);
  CHECK(host.read_all(streamed.body()).get() == "late");
  CHECK(host.run([&] { return std::string(streamed.trailers().at(0).value); }) == "4");
}

TEST_CASE("a reset takes nothing from a body that had come, and a part still fails") {
  Host host(each_context_kind());
  const ScriptedServer server;
  const auto reset_after = [&](const std::string& reply, gyre::http::RequestBody body = {}) {
    auto call =
        HttpClient(host.context).stream({.method = "PUT", .url = server.url(), .body = std::move(body)});
    Peer peer = server.accept_request();
    peer.send(reply);
    StreamedResponse streamed = call.get();
    peer.wait_until_taken();
    peer.reset();
    REQUIRE(eventually([&] { return host.runtime.metrics().loops.at(0).connections == 0; }));
    return streamed;
  };
  const StreamedResponse chunks = reset_after(
      "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nwh\r\n3\r\nole\r\n0\r\nSum: 5\r\n\r\n");
  CHECK(host.read_all(chunks.body()).get() == "whole");
  CHECK(host.run([&] { return std::string(chunks.trailers().at(0).value); }) == "5");
  CHECK(host.read_all(reset_after(response("too large", "", 413), write_for_ever).body()).get() ==
        "too large");

  for (const std::string& part : Lines{head_of_length(100) + "part", "HTTP/1.1 200 OK\r\n\r\nno length"})
    CHECK(failure_of(host.read_all(reset_after(part).body())).code() == Errc::truncated);
  reset_after(response("never read"));
  CHECK(host.failures.lines() == Lines{});
}

TEST_CASE("a request's trailers follow its chunks") {
  const Host host(each_context_kind());
  const ScriptedServer server;
  const HttpClient client(host.context);
  const auto put = [&](gyre::http::RequestBody body, const char* value) {
    return client.send({.method = "PUT", .url = server.url(), .body = std::move(body), .trailers = [value] {
                          return gyre::http::Headers{{"Sum", value}};
                        }});
  };
  const auto write = [](const Writer& writer) { return writer.write("a"); };
  auto call = put(write, "1");
  Peer peer = server.accept_request();
  CHECK(peer.read_through("\r\n\r\n") == "1\r\na\r\n0\r\nSum: 1\r\n\r\n");
  peer.send(response("done"));
  CHECK(call.get().body() == "done");

  CHECK(failure_of(put("no stream", "1")).code() == Errc::invalid_argument);
  CHECK(failure_of(put(write, "1\r\nMore: 2")).code() == Errc::invalid_argument);
}

TEST_CASE("a reader that waits holds the server up") {
  const Host host(each_context_kind());
  const ScriptedServer server;
  auto call = HttpClient(host.context).stream({.url = server.url()});
  Peer peer = server.accept_request();
  const std::string text = pattern(2 * huge);
  peer.send(head_of_length(text.size()));
  const StreamedResponse streamed = call.get();
  std::string_view unsent = text;
  while (const std::size_t size = peer.offer(unsent)) {
    unsent.remove_prefix(size);
    host.settle();
  }
  CHECK(unsent.size() > huge);
  auto all = host.read_all(streamed.body());
  peer.send(unsent);
  CHECK((all.get() == text));
}

TEST_CASE("dropping a response frees its connection, which is kept if the body had come") {
  const Host host(each_context_kind());
  const ScriptedServer server;
  const HttpClient client(host.context, {.max_connections = 1});
  client.stream({.url = server.url()}).then([](const StreamedResponse& /*dropped*/) {});
  Peer peer = server.accept_request();
  peer.send(response("unread"));

  std::ignore = client.stream({.url = server.url()});
  answer(peer, head_of_length(100) + "part");
  CHECK(is_closed(peer));

  auto call = client.get(server.url());
  peer = server.accept_request();
  peer.send(response("next"));
  CHECK(call.get().body() == "next");
}

TEST_CASE("a caller may close a response, or its client, as soon as it has the head") {
  Host host(each_context_kind());
  const ScriptedServer server;
  const HttpClient client(host.context, {.max_connections = 1});
  auto outcome = host.context.spawn([&]() -> Future<std::string> {
    const StreamedResponse unwanted = co_await client.stream({.url = server.url()});
    unwanted.body().close();
    const StreamedResponse wanted = co_await client.stream({.url = server.url()});
    const std::string text = co_await wanted.body().read_all(100);
    const StreamedResponse cut = co_await client.stream({.url = server.url()});
    co_await client.close();
    const auto rest = co_await cut.body().read().result();
    co_return text + (!rest && rest.error().code() == Errc::closed ? ", closed" : "");
  });
  Peer peer = server.accept();
  answer(peer, response("unwanted"));
  answer(peer, response("wanted"));
  answer(peer, head_of_length(100) + "part");
  CHECK(outcome.get() == "wanted, closed");
  CHECK(is_closed(peer));
  CHECK(host.failures.lines() == Lines{});
}

TEST_CASE("the call that follows a streamed response with no body finds its connection free") {
  const Host host(each_context_kind());
  const ScriptedServer server;
  const HttpClient client(host.context);
  auto outcome = host.context.spawn([&]() -> Future<int> {
    const StreamedResponse first = co_await client.stream({.url = server.url()});
    const StreamedResponse second = co_await client.stream({.url = server.url()});
    co_return second.status();
  });
  Peer peer = server.accept();
  answer(peer, response("", "", 204));
  answer(peer, response("", "", 202));
  CHECK(outcome.get() == 202);
}

TEST_CASE("a reader that has been sent is not sent again as an empty body") {
  const Host host(each_context_kind());
  const ScriptedServer server;
  const HttpClient client(host.context);
  auto download = client.stream({.url = server.url()});
  Peer source = server.accept_request();
  source.send(response("text", "Connection: close\r\n"));
  const gyre::net::Reader text = download.get().body();

  auto call = client.post(server.url(), text);
  Peer peer = server.accept_request();
  CHECK(peer.read_through("\r\n\r\n") == "4\r\ntext\r\n0\r\n\r\n");
  peer.send(response("try again", "", 503));
  CHECK(call.get().status() == 503);

  CHECK(failure_of(client.post(server.url(), text)).code() == Errc::invalid_argument);
  peer.read_through("\r\n\r\n");
  CHECK(peer.is_at_end());
}

TEST_CASE("a streamed body has no deadline while it moves, and fails when it stalls or is cut short") {
  const Host host(each_context_kind());
  const ScriptedServer server;
  for (const Errc ending : {Errc::timeout, Errc::truncated}) {
    auto call = HttpClient(host.context).stream({.url = server.url("/feed")});
    Peer peer = server.accept_request();
    peer.send(head_of_length(100));
    const gyre::net::Reader body = call.get().body();
    for (int turn = 0; turn < 3; ++turn) {
      auto piece = host.read(body);
      host.clock.advance(59s);
      peer.send("a");
      CHECK(piece.get() == "a");
    }
    auto piece = host.read(body);
    ending == Errc::timeout ? host.clock.advance(60s) : peer.close();
    const gyre::Error error = failure_of(std::move(piece));
    CHECK(error.code() == ending);
    CHECK(contains(error.what(), server.url("/feed")));
  }
}

TEST_CASE("the time that a request's stream takes is not the call's") {
  const Host host(each_context_kind());
  const ScriptedServer server;
  const gyre::Promise<> go_on(host.context);
  auto call = HttpClient(host.context).post(server.url(), in_two_parts(go_on));
  Peer peer = server.accept();
  CHECK(contains(peer.read_through("\r\n\r\n"), "Transfer-Encoding: chunked\r\n"));
  CHECK(peer.read(6) == "1\r\na\r\n");
  host.clock.advance(1h);
  go_on.complete();
  CHECK(peer.read_through("\r\n\r\n") == "1\r\nb\r\n0\r\n\r\n");
  host.clock.advance(59s);
  CHECK_FALSE(call.is_ready());
  host.clock.advance(1s);
  CHECK(failure_of(std::move(call)).code() == Errc::timeout);
}

TEST_CASE("a server that does not read holds the writer up, until the call stalls") {
  Host host(each_context_kind());
  const ScriptedServer server;
  auto call = HttpClient(host.context).post(server.url(), write_for_ever);
  const Peer peer = server.accept_request();
  CHECK(eventually([&] {
    host.clock.advance(60s);
    return call.is_ready();
  }));
  CHECK(contains(failure_of(std::move(call)).what(), "the server has not taken a byte for 60 s"));
  host.settle();
  CHECK(host.failures.lines() == Lines{});
}

TEST_CASE("a stream that fails, or that has another length than it named, fails the call and never ends") {
  Host host(each_context_kind());
  const ScriptedServer server;
  const HttpClient client(host.context);
  const gyre::Promise<> go_on(host.context);
  auto call = client.post(server.url(), in_two_parts(go_on));
  Peer peer = server.accept_request();
  peer.read_through("a\r\n");
  go_on.fail(gyre::Error(Errc::not_found, "the source has gone"));
  CHECK(std::string(failure_of(std::move(call)).what()) == "the source has gone");
  CHECK(peer.is_at_end());

  for (const char* length : {"2", "4"}) {
    call = client.post(server.url(), [](const Writer& writer) { writer.write("abc"); },
                       {{"Content-Length", length}});
    CHECK(contains(failure_of(std::move(call)).what(), "has 3 bytes, but its Content-Length is"));
  }
  host.settle();
  CHECK(host.failures.lines() == Lines{});
}

TEST_CASE("an early success lets the request's body go on") {
  const Host host(each_context_kind());
  const ScriptedServer server;
  const gyre::Promise<> go_on(host.context);
  auto call = HttpClient(host.context).post(server.url(), in_two_parts(go_on), {{"Content-Length", "2"}});
  Peer peer = server.accept_request();
  peer.send(response("", "", 202));
  CHECK(call.get().status() == 202);
  go_on.complete();
  CHECK(peer.read(2) == "ab");
}

TEST_CASE("an early refusal is the answer, and stops the request's body") {
  Host host(each_context_kind());
  const ScriptedServer server;
  const HttpClient client(host.context);
  for (const gyre::http::RequestBody& body : {gyre::http::RequestBody(write_for_ever), {pattern(huge)}}) {
    auto call = client.post(server.url(), body);
    Peer peer = server.accept_request();
    peer.send(response("too much", "", 413));
    CHECK(call.get().body() == "too much");
    CHECK(is_closed(peer));
  }
  host.settle();
  CHECK(host.failures.lines() == Lines{});
}

#ifdef __linux__  // other systems drop unread input at a reset
TEST_CASE("a refusal is read even if a write meets the server's reset first") {
  const Host host(each_context_kind());
  const ScriptedServer server;
  Signal is_writing;
  Signal has_reset;
  auto call = HttpClient(host.context).post(server.url(), [&](const Writer& writer) {
    writer.flush();
    is_writing.set();
    has_reset.wait();
    return write_for_ever(writer);
  });
  is_writing.wait();
  Peer peer = server.accept_request();
  peer.send(response("who are you", "", 401));
  peer.reset();
  has_reset.set();
  CHECK(call.get().body() == "who are you");
}
#endif
