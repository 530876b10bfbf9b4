// The client's own reader finds nothing in a file with CRLF, and then sends all of it to the server as the
// JWT, secret seed included.

#include <net/nats/credentials_file.hpp>

#include <runtime/os/read_file.hpp>

#include <fmt/format.h>

#include <cstdlib>
#include <cstring>
#include <sstream>
#include <utility>

namespace gyre::detail::nats {
namespace {

/// One of the two words that count in the file.
struct Part {
  std::string_view name;
  std::string_view opening;
};

constexpr Part jwt{.name = "JWT", .opening = "eyJ"};  // {" in base64
constexpr Part seed{.name = "user's seed", .opening = "SU"};

constinit thread_local bool has_declined_nonce = false;

/// Empty after a failure, whose words it leaves in `complaint` for the client to free.
std::string read_part(Part part, const void* path, char** complaint) noexcept try {
  constexpr std::size_t largest_file = 1UZ << 20U;
  constexpr std::size_t shortest_part = 58;  // a seed, so that no word of the remarks is taken for one
  const std::string& name = *static_cast<const std::string*>(path);
  std::istringstream words(read_whole_file(name, fmt::format("read {:?}", name), largest_file).value());
  for (std::string word; words >> word;) {
    if (word.starts_with(part.opening) && word.size() >= shortest_part) return word;
  }
  throw Error(Errc::invalid_argument,
              fmt::format("{:?} has no {}, so it is not a .creds file in UTF-8", name, part.name));
} catch (const std::exception& failure) {
  *complaint = ::strdup(failure.what());
  return {};
}

natsStatus give_jwt(char** given, char** complaint, void* path) {
  const std::string text = read_part(jwt, path, complaint);
  if (text.empty()) return NATS_INVALID_ARG;
  *given = ::strdup(text.c_str());
  return NATS_OK;
}

natsStatus sign(char** complaint, unsigned char** signature, int* size, const char* nonce, void* path) {
  const std::string text = read_part(seed, path, complaint);
  if (text.empty()) return NATS_INVALID_ARG;
  const natsStatus status = nats_Sign(text.c_str(), nonce, signature, size);
  if (status != NATS_OK || **signature != 0) return status;
  // Before 3.8, the client leaves out a signature that starts with a zero byte, and the server takes that for
  // a wrong login. The next connection gets another nonce.
  std::free(std::exchange(*signature, nullptr));
  has_declined_nonce = true;
  return NATS_IO_ERROR;
}

}  // namespace

natsStatus use_credentials_file(natsOptions& options, const std::string& path) noexcept {
  void* closure = const_cast<std::string*>(&path);  // NOLINT(cppcoreguidelines-pro-type-const-cast)
  return natsOptions_SetUserCredentialsCallbacks(&options, give_jwt, closure, sign, closure);
}

bool take_declined_nonce() noexcept { return std::exchange(has_declined_nonce, false); }

}  // namespace gyre::detail::nats
