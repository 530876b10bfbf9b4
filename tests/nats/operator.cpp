#include <tests/nats/operator.hpp>

#include <fmt/format.h>
#include <openssl/evp.h>

#include <memory>
#include <stdexcept>
#include <vector>

namespace support {
namespace {

using Bytes = std::vector<unsigned char>;

constexpr std::string_view base32 = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567";
constexpr std::string_view base64 = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

/// With no padding.
template <class Range>
std::string encode(const Range& bytes, std::string_view alphabet) {
  const std::size_t width = alphabet == base32 ? 5 : 6;
  std::string text;
  for (std::size_t bit = 0; bit < 8 * bytes.size();) {
    unsigned digit = 0;
    for (const std::size_t end = bit + width; bit < end; ++bit) {
      const unsigned byte = bit < 8 * bytes.size() ? static_cast<unsigned char>(bytes[bit / 8]) : 0U;
      digit = digit << 1U | (byte >> (7 - bit % 8) & 1U);
    }
    text += alphabet[digit];
  }
  return text;
}

/// An Ed25519 key. `role` is the letter that its public text starts with.
class Key {
 public:
  explicit Key(char role) : role_(static_cast<unsigned>(role - 'A')) {}

  [[nodiscard]] std::string public_text() const {
    return text_of({static_cast<unsigned char>(role_ << 3U)}, EVP_PKEY_get_raw_public_key);
  }

  [[nodiscard]] std::string seed() const {
    const unsigned letters = unsigned{'S' - 'A'} << 11U | role_ << 6U;
    return text_of({static_cast<unsigned char>(letters >> 8U), static_cast<unsigned char>(letters)},
                   EVP_PKEY_get_raw_private_key);
  }

  /// A JWT about `subject`.
  [[nodiscard]] std::string issue(const Key& subject, std::string_view claims) const {
    const std::string body = fmt::format(R"({{"iss":"{}","sub":"{}","iat":1,"nats":{{"version":2,{}}}}})",
                                         public_text(), subject.public_text(), claims);
    const std::string_view header = R"({"typ":"JWT","alg":"ed25519-nkey"})";
    const std::string text = encode(header, base64) + '.' + encode(body, base64);
    return text + '.' + encode(sign(text), base64);
  }

  [[nodiscard]] Bytes sign(std::string_view text) const {
    const Bytes input(text.begin(), text.end());
    const std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> signer(EVP_MD_CTX_new(), EVP_MD_CTX_free);
    Bytes signature(64);
    std::size_t size = signature.size();
    require(EVP_DigestSignInit(signer.get(), nullptr, nullptr, nullptr, key_.get()));
    require(EVP_DigestSign(signer.get(), signature.data(), &size, input.data(), input.size()));
    return signature;
  }

 private:
  static void require(int result) {
    if (result != 1) throw std::runtime_error("OpenSSL failed with an Ed25519 key");
  }

  /// `bytes`, a half of the key, and the CRC-16 of both.
  std::string text_of(Bytes bytes, int (*get_half)(const EVP_PKEY*, unsigned char*, std::size_t*)) const {
    std::size_t size = 32;
    bytes.resize(bytes.size() + size);
    require(get_half(key_.get(), &bytes[bytes.size() - size], &size));
    unsigned sum = 0;
    for (const unsigned byte : bytes) {
      sum ^= byte << 8U;
      for (int bit = 0; bit < 8; ++bit) sum = sum << 1U ^ ((sum & 0x8000U) != 0 ? 0x1021U : 0U);
    }
    bytes.insert(bytes.end(), {static_cast<unsigned char>(sum), static_cast<unsigned char>(sum >> 8U)});
    return encode(bytes, base32);
  }

  unsigned role_;
  std::shared_ptr<EVP_PKEY> key_{EVP_PKEY_Q_keygen(nullptr, nullptr, "ED25519"), EVP_PKEY_free};
};

}  // namespace

Operator::Operator() {
  const Key own('O');
  const Key account('A');
  const Key user('U');
  constexpr std::string_view no_limits = R"("subs":-1,"data":-1,"payload":-1)";
  configuration = fmt::format(
      "operator: \"{}\"\nresolver: MEMORY\nresolver_preload: {{ {}: \"{}\" }}\nauthorization {{ timeout: 20 "
      "}}",
      own.issue(own, R"("type":"operator")"), account.public_text(),
      own.issue(account, fmt::format(R"("type":"account","limits":{{"conn":-1,{}}})", no_limits)));
  credentials = fmt::format(
      "-----BEGIN NATS USER JWT-----\n{}\n------END NATS USER JWT------\n\nSUCH a seed is secret.\n\n"
      "-----BEGIN USER NKEY SEED-----\n{}\n------END USER NKEY SEED------\n",
      account.issue(user, fmt::format(R"("type":"user",{})", no_limits)), user.seed());
  for (int number = 0; zero_nonce.empty() || usual_nonce.empty(); ++number) {
    const std::string nonce = std::to_string(number);
    (user.sign(nonce).front() == 0 ? zero_nonce : usual_nonce) = nonce;
  }
}

}  // namespace support
