#include "runtime/json/parse.hpp"

#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>

namespace gyre {

// simdjson's own loader loses errno and cannot read a pipe.
Json Json::load(const std::string& path, const JsonOptions& options) {
  const std::string action = "load " + path;
  const auto close = [](std::FILE* stream) { static_cast<void>(std::fclose(stream)); };
  const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(path.c_str(), "rbe"));
  if (!file) throw Error::from_errno(errno, action);

  std::string text;
  std::array<char, 4096> buffer{};
  while (std::feof(file.get()) == 0) {
    const std::size_t count = std::fread(buffer.data(), 1, buffer.size(), file.get());
    if (std::ferror(file.get()) != 0) throw Error::from_errno(errno, action);
    text.append(buffer.data(), count);
  }
  return json::parse(text, options, action);
}

}  // namespace gyre
