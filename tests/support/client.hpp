#pragma once

// A blocking client for a server in the same process. It sends exactly the bytes that it is given, and throws
// if the connection breaks or its patience runs out.

#include <runtime/os/descriptor.hpp>

#include <string>
#include <string_view>
#include <vector>

namespace support {

/// An HTTP response.
struct Reply {
  int status = 0;
  std::string head;  ///< As it came.
  std::string body;

  /// The values of the headers with exactly this name.
  [[nodiscard]] std::vector<std::string> values(std::string_view name) const;

  /// The first of them; empty if there is none.
  [[nodiscard]] std::string value(std::string_view name) const;
};

class Client {
 public:
  enum class Family : bool { ipv4, ipv6 };

  /// Connects over loopback. Its receive buffer is small and fixed, so a client that does not read soon holds
  /// the server up.
  explicit Client(int port, Family family = Family::ipv4);

  /// The server's end of a connection, for a test that plays the server.
  explicit Client(gyre::detail::Descriptor accepted);

  void send(std::string_view bytes);

  /// Sends what fits without waiting, and gives its size.
  std::size_t offer(std::string_view bytes);

  std::string read(std::size_t size);

  /// Up to the first `mark`, and with it.
  std::string read_through(std::string_view mark);

  /// What has come and has not been read.
  std::string read_some() { return read(received_.size()); }

  /// Reads a response up to its body, which is all that there is for HEAD.
  Reply read_head();
  Reply reply();

  /// Sends, and reads one response.
  Reply ask(std::string_view request);

  /// Waits for a byte or the end of the input, and says whether it was the end.
  [[nodiscard]] bool is_at_end();

  /// Whether neither has come so far.
  [[nodiscard]] bool is_quiet() const;

  void end_output();
  void close() { socket_ = {}; }
  void reset();

  [[nodiscard]] int local_port() const { return local_port_; }

  /// Whether the server has accepted the connection and still has its descriptor.
  [[nodiscard]] bool is_held() const { return server_end() >= 0; }

  /// Waits until all that was sent has reached the other end's kernel.
  void wait_until_delivered() const;

  /// Waits until the server has read all that was sent.
  void wait_until_taken() const;

 private:
  [[nodiscard]] int server_end() const;
  bool receive();

  gyre::detail::Descriptor socket_;
  int port_;
  int local_port_ = 0;
  std::string received_;
};

/// Whether this process has a socket that listens on `port`. Connecting to find out could reach another
/// process.
bool listens_on(int port);

/// Whether the system has `::1`.
bool has_ipv6();

}  // namespace support
