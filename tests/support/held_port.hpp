#pragma once

#include <tests/support/client.hpp>

#include <cstdint>

namespace support {

/// A port of 127.0.0.1 that refuses connections, and that the system gives to nobody else.
class HeldPort {
 public:
  HeldPort() { hold(); }

  [[nodiscard]] int number() const { return number_; }
  [[nodiscard]] std::string place() const { return "127.0.0.1:" + std::to_string(number_); }

  /// Takes connections and says nothing.
  void listen() const;

  /// Whether one has come that has yet to be accepted.
  [[nodiscard]] bool has_caller(int wait_ms = 0) const;

  /// Waits for the next, and gives the server's end of it.
  [[nodiscard]] Client accept() const;

  /// Lets a server listen on it, until `hold` is called.
  void lend();
  void hold();

 private:
  gyre::detail::Descriptor socket_;
  std::uint16_t number_ = 0;
};

}  // namespace support
