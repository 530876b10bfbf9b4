#pragma once

// For tests of the client, in which the test's own thread plays the server.

#include <gyre/http.hpp>
#include <tests/net/host.hpp>
#include <tests/support/held_port.hpp>

namespace support {

/// The server's end of a connection.
using Peer = Client;

class ScriptedServer : public HeldPort {
 public:
  ScriptedServer() { listen(); }
  [[nodiscard]] std::string url(std::string_view target = "/") const {
    return fmt::format("http://{}{}", place(), target);
  }

  /// Accepts a connection, and reads the head of a request from it.
  [[nodiscard]] Peer accept_request() const {
    Peer peer = accept();
    peer.read_through("\r\n\r\n");
    return peer;
  }
};

/// Each line of `headers` has its CRLF.
inline std::string response(std::string_view body, std::string_view headers = {}, int status = 200) {
  return fmt::format("HTTP/1.1 {} Any\r\n{}Content-Length: {}\r\n\r\n{}", status, headers, body.size(), body);
}

/// Reads the head of a request, sends `reply`, and gives that head.
inline std::string answer(Peer& peer, std::string_view reply) {
  std::string head = peer.read_through("\r\n\r\n");
  peer.send(reply);
  return head;
}

/// Reads on until the client closes or resets the connection, and says whether it did.
inline bool is_closed(Peer& peer) {
  try {
    while (!peer.is_at_end()) peer.read_some();
    return true;
  } catch (const std::system_error& error) {
    return error.code() == std::errc::connection_reset;
  }
}

}  // namespace support
