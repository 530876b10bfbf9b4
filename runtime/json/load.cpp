#include "runtime/json/parse.hpp"

#include <runtime/os/read_file.hpp>

namespace gyre {

// simdjson's own loader loses errno and cannot read a pipe.
Json Json::load(const std::string& path, const JsonOptions& options) {
  const std::string action = "load " + path;
  return json::parse(detail::read_whole_file(path, action).value(), options, action);
}

}  // namespace gyre
