#pragma once

#include <gyre/detail/envelope.hpp>
#include <gyre/nats/codec.hpp>

namespace gyre::detail {

/// An address with its codecs, and without its static types. Each function throws what the codec does.
struct PortableAddress {
  /// The bytes are in `value` or in `scratch`.
  using Encode = std::string_view (*)(const void* value, std::string& scratch);

  template <class Body, class Reply>
  explicit PortableAddress(const Address<Body, Reply>& address) : key(Access::state(address)) {
    static_assert(gyre::nats::Portable<Body>,
                  "the body of a shared address needs a gyre::nats::Codec, with encode() and decode()");
    static_assert(gyre::nats::Portable<Stored<Reply>>,
                  "the reply of a shared address needs a gyre::nats::Codec, with encode() and decode()");
    if constexpr (gyre::nats::Portable<Body> && gyre::nats::Portable<Stored<Reply>>) {
      encode_body = encode<Body>;
      encode_reply = encode<Stored<Reply>>;
      decode_body = [](std::string_view bytes) {
        return Ref<Envelope>::adopt(new EnvelopeOf<Body>(gyre::nats::Codec<Body>::decode(bytes)));
      };
      decode_reply = [](std::string_view bytes, ReplyTo to) {
        Stored<Reply> value = gyre::nats::Codec<Stored<Reply>>::decode(bytes);
        to.answer([request = to.request, value = std::move(value)]() mutable {
          static_cast<RequestState<Reply>*>(request)->take_reply(value);
        });
      };
    }
  }

  AddressKey key;
  Encode encode_body = nullptr;
  Encode encode_reply = nullptr;
  Ref<Envelope> (*decode_body)(std::string_view bytes) = nullptr;
  /// Answers the request with the value, unless it throws.
  void (*decode_reply)(std::string_view bytes, ReplyTo to) = nullptr;

 private:
  template <class T>
  static std::string_view encode(const void* value, std::string& scratch) {
    auto bytes = gyre::nats::Codec<T>::encode(*static_cast<const T*>(value));
    if constexpr (std::is_same_v<decltype(bytes), std::string_view>) {
      return bytes;
    } else {
      scratch = std::move(bytes);
      return scratch;
    }
  }
};

}  // namespace gyre::detail
