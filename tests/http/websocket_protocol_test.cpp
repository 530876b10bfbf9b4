// What a WebSocket makes of each kind of frame.

#include <tests/http/frames.hpp>

#include <random>

using namespace support;
using namespace std::string_literals;
using gyre::http::WebSocket;

namespace {

gyre::Future<> echo_in_a_loop(WebSocket socket) {
  while (const auto message = co_await socket.receive()) co_await socket.send(*message);
}

gyre::Future<> echo_by_pipe(const WebSocket& socket) { return gyre::net::pipe(socket, socket); }

/// One client for each way to read.
std::vector<Client> open_echoes(const Site& site) {
  std::vector<Client> clients;
  clients.push_back(open_websocket(site, echo));
  clients.push_back(open_websocket(site, echo_in_a_loop));
  clients.push_back(open_websocket(site, echo_by_pipe));
  return clients;
}

/// Of one fragment of a binary message.
int first_byte_of(std::size_t index, std::size_t fragments) {
  return (index == 0 ? 2 : 0) | (index + 1 == fragments ? last : 0);
}

int code_for(const Site& site, std::string_view bytes, gyre::http::WebSocketOptions options = {}) {
  Client client = open_websocket(site, echo, std::move(options));
  client.send(bytes);
  const int code = read_close_code(client);
  CHECK(client.is_at_end());
  return code;
}

}  // namespace

TEST_CASE("messages keep their kind and content at each size where the header changes") {
  const Site site(each_context_kind());
  for (Client& client : open_echoes(site)) {
    for (const std::size_t size : {0U, 1U, 125U, 126U, 16'384U, 65'535U, 65'536U, 1'000'003U}) {
      for (const Frame& frame :
           {Frame{binary_frame, pattern(size)}, Frame{text_frame, std::string(size, 'x')}}) {
        client.send(frame.masked());
        CHECK(read_frame(client) == frame);
      }
    }
  }
}

TEST_CASE("a message of 16 MiB passes, and one byte more is refused from its header") {
  const Site site(ContextKind::loop);
  Client client = open_websocket(site, echo);
  const Frame largest{binary_frame, pattern(huge)};
  client.send(largest.masked());
  CHECK(read_frame(client) == largest);
  CHECK(code_for(site, "\x82\xff\0\0\0\0\x01\0\0\x01"s) == 1009);
  CHECK(code_for(site, "\x82\xff\x7f\xff\xff\xff\xff\xff\xff\xff") == 1009);
  CHECK(code_for(site, Frame{2, "abc"}.masked() + Frame{last, "de"}.masked(), {.max_message = 4}) == 1009);
}

TEST_CASE("messages that have come in part share the server's budget") {
  const Site site(each_context_kind());
  const int port =
      gyre::http::serve(site.context, {.max_buffered = 1000}, gyre::http::websocket(echo)).get().port();
  const auto begin_message = [port] {
    Client client(port);
    client.send(handshake());
    REQUIRE(client.read_head().status == 101);
    client.send(Frame{2, pattern(600)}.masked());
    return client;
  };
  const auto expect_taken = [](Client& client) {
    client.send(Frame{ping_frame, "p"}.masked());
    CHECK(read_frame(client) == Frame{pong_frame, "p"});
  };
  Client first = begin_message();
  expect_taken(first);
  Client second = begin_message();
  CHECK(read_close_code(second) == 1013);

  first.send(Frame{last, ""}.masked());
  CHECK(read_frame(first) == Frame{binary_frame, pattern(600)});
  Client third = begin_message();
  expect_taken(third);
}

TEST_CASE("a peer that goes on sending a message that is too large still gets the code") {
  const Site site(each_context_kind());
  CHECK(code_for(site, Frame{binary_frame, pattern(huge / 2)}.masked(), {.max_message = 1000}) == 1009);
}

TEST_CASE("a character may span fragments, and control frames may come between them") {
  const Site site(each_context_kind());
  for (Client& client : open_echoes(site)) {
    for (const char byte : Frame{1, "\xe2"}.masked() + Frame{ping_frame, "p"}.masked() +
                               Frame{0, ""}.masked() + Frame{0, "\x82\xac"}.masked() +
                               Frame{pong_frame, "7"}.masked() + Frame{last, ""}.masked()) {
      client.send({&byte, 1});
      client.wait_until_taken();
    }
    CHECK(read_frame(client) == Frame{pong_frame, "p"});
    CHECK(read_frame(client) == Frame{text_frame, "€"});
  }
}

TEST_CASE("messages survive any fragmenting and any cutting into reads") {
  const Site site(each_context_kind());
  std::mt19937 random(6455);
  const auto up_to = [&](std::size_t most) { return std::size_t{random()} % (most + 1); };
  for (Client& client : open_echoes(site)) {
    for (int round = 0; round < 20; ++round) {
      std::vector<std::string> messages(1 + up_to(8));
      std::string wire;
      for (std::string& message : messages) {
        const std::size_t fragments = 1 + up_to(3);
        for (std::size_t index = 0; index < fragments; ++index) {
          const Frame fragment{first_byte_of(index, fragments), pattern(up_to(1) * up_to(300))};
          wire += fragment.masked();
          message += fragment.payload;
        }
      }
      for (std::size_t sent = 0, size = 0; sent < wire.size(); sent += size) {
        client.send(wire.substr(sent, size = 1 + up_to(400)));
        client.wait_until_taken();
      }
      for (const std::string& message : messages) REQUIRE(read_frame(client) == Frame{binary_frame, message});
    }
  }
}

TEST_CASE("a frame that breaks the rules closes with 1002") {
  Site site(ContextKind::loop);
  const std::vector<std::string> broken{
      Frame{text_frame, "unmasked"}.plain(),
      Frame{text_frame | 0x40}.masked(),
      Frame{text_frame | 0x20}.masked(),
      Frame{ping_frame | 0x10}.masked(),
      Frame{last | 3}.masked(),
      Frame{last | 7}.masked(),
      Frame{last | 11}.masked(),
      Frame{ping_frame - last}.masked(),
      Frame{ping_frame, pattern(126)}.masked(),
      Frame{last, "no start"}.masked(),
      Frame{1, "a"}.masked() + Frame{text_frame, "b"}.masked(),
      Frame{close_frame, "x"}.masked(),
      "\x82\xfe\0\x7d"s,
      "\x82\xff\0\0\0\0\0\0\xff\xff"s,
      "\x82\xff\x80\0\0\0\0\0\0\0"s,
  };
  for (const std::string& bytes : broken) {
    CAPTURE(fmt::format("{:?}", bytes));
    CHECK(code_for(site, bytes) == 1002);
  }
  for (const int code : {0, 999, 1004, 1005, 1006, 1015, 2999, 5000}) {
    CHECK(code_for(site, closing(code).masked()) == 1002);
  }
  CHECK(site.failures.lines() == Lines{});
}

TEST_CASE("text that is not UTF-8 closes with 1007") {
  const Site site(ContextKind::loop);
  for (const char* text : {"\xc3\x28", "\xc0\xaf", "\xed\xa0\x80", "\xf4\x90\x80\x80", "cut \xe2\x82"}) {
    CHECK(code_for(site, Frame{text_frame, text}.masked()) == 1007);
    CHECK(code_for(site, Frame{1, "a"}.masked() + Frame{last, text}.masked()) == 1007);
    CHECK(code_for(site, closing(1000, text).masked()) == 1007);
  }
}

TEST_CASE("a close frame is answered with its code, behind the answers to earlier messages") {
  const Site site(each_context_kind());
  for (Client& client : open_echoes(site)) {
    const Frame message{text_frame, "before"};
    client.send(message.masked() + message.masked() + closing(1000, "bye").masked() + message.masked());
    CHECK(read_frame(client) == message);
    CHECK(read_frame(client) == message);
    CHECK(read_frame(client) == closing(1000));
    CHECK(client.is_at_end());
  }
  for (const int code : {1001, 1011, 1014, 3000, 4999}) CHECK(code_for(site, closing(code).masked()) == code);

  Client client = open_websocket(site, echo);
  client.send(Frame{close_frame}.masked());
  CHECK(read_frame(client) == Frame{close_frame});
}

TEST_CASE("each ping is answered, even if nobody reads") {
  Site site(each_context_kind());
  Opened opened(site);
  opened.client.send(Frame{ping_frame}.masked() + Frame{ping_frame, pattern(125)}.masked());
  CHECK(read_frame(opened.client) == Frame{pong_frame});
  CHECK(read_frame(opened.client) == Frame{pong_frame, pattern(125)});
}

TEST_CASE("a flood of pings from a peer that does not read cannot grow the output") {
  Site site(ContextKind::loop);
  Opened opened(site);
  opened.socket.send_binary(pattern(huge));
  catch_up(site.context);
  std::string flood;
  for (int index = 0; index < 10'000; ++index) flood += Frame{ping_frame, std::to_string(index)}.masked();
  opened.client.send(flood);
  opened.client.wait_until_taken();
  catch_up(site.context);
  CHECK(read_frame(opened.client).payload.size() == huge);
  CHECK(read_frame(opened.client) == Frame{pong_frame, "9999"});
}
