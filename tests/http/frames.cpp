#include <tests/http/frames.hpp>

namespace support {
namespace {

std::string big_endian(std::size_t number, int width) {
  std::string bytes;
  while (width-- > 0) bytes += static_cast<char>(number >> (8 * width));
  return bytes;
}

std::size_t number_in(std::string_view bytes) {
  std::size_t number = 0;
  for (const char byte : bytes) number = number * 256 + static_cast<unsigned char>(byte);
  return number;
}

std::string header_of(const Frame& frame, std::size_t mask_bit) {
  const std::size_t size = frame.payload.size();
  const std::string first(1, static_cast<char>(frame.first));
  if (size < 126) return first + big_endian(mask_bit | size, 1);
  if (size < 65536) return first + big_endian(mask_bit | 126, 1) + big_endian(size, 2);
  return first + big_endian(mask_bit | 127, 1) + big_endian(size, 8);
}

gyre::http::WebSocket accept_on(Site& site, Client& client, const gyre::http::WebSocketOptions& options) {
  client.send(handshake({}, "/hold"));
  gyre::http::WebSocket socket = gyre::http::accept_websocket(site.held(), options).get();
  REQUIRE(client.read_head().status == 101);
  return socket;
}

}  // namespace

std::string Frame::masked() const {
  const char* mask = "\x37\xfa\x21\x3d";
  std::string bytes = payload;
  char* each = bytes.data();
  for (std::size_t index = 0, size = bytes.size(); index < size; ++index) {
    each[index] = static_cast<char>(each[index] ^ mask[index % 4]);
  }
  return header_of(*this, 0x80) + mask + bytes;
}

std::string Frame::plain() const { return header_of(*this, 0) + payload; }

Frame closing(int code, std::string_view reason) {
  return {close_frame, big_endian(static_cast<std::size_t>(code), 2).append(reason)};
}

Frame read_frame(Client& client) {
  const auto first = static_cast<int>(number_in(client.read(1)));
  std::size_t size = number_in(client.read(1));
  REQUIRE(size < 0x80);  // it is not masked
  if (size == 126) {
    size = number_in(client.read(2));
    REQUIRE(size >= 126);
  } else if (size == 127) {
    size = number_in(client.read(8));
    REQUIRE(size >= 65536);
  }
  return {first, client.read(size)};
}

int read_close_code(Client& client) {
  const Frame frame = read_frame(client);
  REQUIRE(frame.first == close_frame);
  return static_cast<int>(number_in(frame.payload.substr(0, 2)));
}

std::string handshake(std::string_view headers, std::string_view target) {
  return get(target, fmt::format("Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\n"
                                 "Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n{}",
                                 headers));
}

Lines python_peer(const Lines& arguments) {
  Lines command{WEBSOCKETS_PYTHON, HTTP_TESTS "/websocket_peer.py"};
  command.append_range(arguments);
  return command;
}

void echo(const gyre::http::WebSocket& socket) {
  socket.on_message([socket](const gyre::http::WebSocketMessage& message) { return socket.send(message); });
}

Opened::Opened(Site& site, const gyre::http::WebSocketOptions& options)
    : client(site.connect()), socket(accept_on(site, client, options)) {}

gyre::Future<std::optional<gyre::http::WebSocketMessage>> receive(const gyre::http::WebSocket& socket) {
  return socket.context().spawn([socket] { return socket.receive(); });
}

}  // namespace support

doctest::String doctest::StringMaker<support::Frame>::convert(const support::Frame& frame) {
  return fmt::format("{:#x} with {} bytes {:?}", frame.first, frame.payload.size(),
                     frame.payload.substr(0, 60))
      .c_str();
}
