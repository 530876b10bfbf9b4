#pragma once

#include <string_view>

namespace gyre::http {

/// One header or trailer of a message.
struct Header {
  std::string_view name;
  std::string_view value;
};

}  // namespace gyre::http
