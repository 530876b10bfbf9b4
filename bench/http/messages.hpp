#pragma once

// The bytes that cross the wire in every HTTP row.

#include <cstddef>
#include <string>
#include <string_view>

namespace bench {

inline constexpr std::string_view plain_request = "GET /plaintext HTTP/1.1\r\nHost: localhost\r\n\r\n";

inline constexpr std::string_view browser_request =
    "GET /plaintext HTTP/1.1\r\n"
    "Host: localhost\r\n"
    "User-Agent: Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0\r\n"
    "Accept: text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8\r\n"
    "Accept-Language: en-US,en;q=0.5\r\n"
    "Accept-Encoding: gzip, deflate, br\r\n"
    "Referer: http://localhost/index.html\r\n"
    "Cookie: visitor=6f1c2a9e4b7d4c05a3e8d2f017b9c4e6; theme=dark\r\n"
    "Connection: keep-alive\r\n"
    "Upgrade-Insecure-Requests: 1\r\n"
    "Cache-Control: max-age=0\r\n"
    "\r\n";

/// What every server must answer, but for the date.
inline constexpr std::string_view response =
    "HTTP/1.1 200 OK\r\n"
    "Content-Type: text/plain\r\n"
    "Date: Thu, 01 Jan 1970 00:00:00 GMT\r\n"
    "Content-Length: 13\r\n"
    "\r\n"
    "Hello, World!";

inline bool is_right_response(std::string_view bytes) {
  constexpr std::string_view before_date = response.substr(0, response.find("Thu, "));
  constexpr std::string_view after_date = response.substr(response.find(" GMT"));
  return bytes.size() == response.size() && bytes.starts_with(before_date) && bytes.ends_with(after_date);
}

inline std::string repeated(std::string_view message, std::size_t times) {
  std::string all;
  for (std::size_t i = 0; i < times; ++i) all += message;
  return all;
}

/// How a row loads a server.
struct Traffic {
  std::string_view request;
  std::size_t connections;
  /// Requests that a connection sends in one write, before it waits for their responses.
  std::size_t depth;
};

}  // namespace bench
