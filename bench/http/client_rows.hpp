#pragma once

#include "bench/support/harness.hpp"

#include <cstdint>
#include <memory>
#include <string>

namespace bench {

/// An HTTP client under test. It keeps its connections between calls.
class HttpClient {
 public:
  virtual ~HttpClient() = default;

  /// Makes so many GETs, one at a time on each of its connections, and returns how many gave the greeting.
  virtual Count get(const std::string& url, Count requests) = 0;

  /// Streams one body, and returns its size.
  virtual std::uint64_t download(const std::string& url) = 0;
};

/// Registers a client for the rows of requests and of a download: define one at namespace scope.
struct ClientContender {
  using Make = std::function<std::unique_ptr<HttpClient>(std::size_t connections)>;
  ClientContender(std::string_view name, const Make& make);
};

}  // namespace bench
