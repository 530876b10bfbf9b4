#include <http/websocket/keys.hpp>

#include <gyre/error.hpp>

#include <openssl/evp.h>
#include <openssl/rand.h>
#include <openssl/sha.h>

#include <cstring>
#include <span>

namespace gyre::detail::websocket {
namespace {

constexpr std::size_t key_bytes = 16;

constexpr std::size_t base64_size(std::size_t bytes) noexcept { return (bytes + 2) / 3 * 4; }

const unsigned char* as_unsigned(std::string_view text) noexcept {
  return reinterpret_cast<const unsigned char*>(text.data());
}

std::string to_base64(std::span<const unsigned char> bytes) {
  std::string text(base64_size(bytes.size()), '\0');
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()), bytes.data(),
                  static_cast<int>(bytes.size()));
  return text;
}

void fill_at_random(std::span<unsigned char> bytes) {
  if (RAND_bytes(bytes.data(), static_cast<int>(bytes.size())) != 1) {
    throw Error(std::make_error_code(std::errc::not_supported), "libcrypto has no source of random bytes");
  }
}

}  // namespace

/// A client has made its key by now, so the source is known to work.
Mask random_mask() noexcept {
  // A call costs as much as sending many small messages, so each one draws for many.
  constinit thread_local std::array<unsigned char, 1024> drawn{};
  constinit thread_local std::size_t left = 0;
  if (left == 0) {
    fill_at_random(drawn);
    left = drawn.size();
  }
  Mask mask;
  left -= mask.size();
  std::memcpy(mask.data(), &drawn[left], mask.size());
  return mask;
}

std::string random_key() {
  std::array<unsigned char, key_bytes> bytes{};
  fill_at_random(bytes);
  return to_base64(bytes);
}

bool is_key(std::string_view key) noexcept {
  std::array<unsigned char, key_bytes + 2> padded{};
  return key.size() == base64_size(key_bytes) && key.ends_with("==") && key.find('=') == key.size() - 2 &&
         EVP_DecodeBlock(padded.data(), as_unsigned(key), static_cast<int>(key.size())) == int{padded.size()};
}

std::string accept_value(std::string_view key) {
  const std::string salted = std::string(key) + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11";
  std::array<unsigned char, SHA_DIGEST_LENGTH> digest{};
  if (SHA1(as_unsigned(salted), salted.size(), digest.data()) == nullptr) {
    throw Error(std::make_error_code(std::errc::not_supported),
                "libcrypto has no SHA-1, which WebSocket needs");
  }
  return to_base64(digest);
}

}  // namespace gyre::detail::websocket
