#pragma once

// The bytes that cross the wire in every HTTP row.

#include "bench/server/traffic.hpp"

#include <algorithm>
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

inline constexpr std::string_view file_request = "GET /file.txt HTTP/1.1\r\nHost: localhost\r\n\r\n";

inline constexpr std::string_view greeting = "Hello, World!";

/// The body that a server must answer with: the greeting, repeated or cut to the traffic's `payload`.
std::string body_for(const Traffic& traffic);

/// Writes that body as the file that `file_request` asks for, and gives its folder.
std::string folder_for(const Traffic& traffic);

/// The whole response, with the fields that Gyre sends.
std::string canned_response(const Traffic& traffic);

/// Traffic of `request`. A reply is right if it has status 200, a date, a type and the body. Servers may add
/// fields of their own.
Traffic http_traffic(std::string_view request, std::size_t connections, std::size_t depth = 1,
                     std::size_t body_size = greeting.size());

/// About a megabyte is in flight, which fits in the sockets' buffers, as the floor needs.
inline std::size_t connections_for(std::size_t body_size) {
  return std::clamp<std::size_t>(1'000'000 / body_size, 1, 64);
}

/// A request that carries a body of this size.
std::string upload_request(std::size_t size);

}  // namespace bench
