#pragma once

#include "bench/server/channel.hpp"
#include "bench/support/harness.hpp"

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>

namespace bench {

/// How a row loads a server, in any protocol where each request has one reply, and all replies have one size.
struct Traffic {
  std::string request;
  /// Whether `bytes` are a whole reply, or only the start of one. It throws if they are wrong. It may be
  /// slow: a reply that equals the one before is not shown to it.
  std::function<bool(std::string_view bytes)> is_whole_reply;
  std::size_t connections = 1;
  /// Requests that a connection sends in one write, before it waits for their replies.
  std::size_t depth = 1;
  /// Opens a connection, with any handshake.
  Connector connect = connect_tcp;

  /// For the server: the size of what it is to answer with, and how many loops and routes it is to have.
  std::size_t payload = 0;
  std::size_t loops = 1;
  std::size_t routes = 10;
};

/// For `Traffic::is_whole_reply`.
inline auto is_exactly(std::string reply) {
  return [reply = std::move(reply)](std::string_view bytes) {
    expect(reply.starts_with(bytes), "the reply is wrong");
    return bytes.size() == reply.size();
  };
}

inline std::string repeated(std::string_view message, std::size_t times) {
  std::string all;
  for (std::size_t i = 0; i < times; ++i) all += message;
  return all;
}

}  // namespace bench
