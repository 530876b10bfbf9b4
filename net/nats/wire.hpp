#pragma once

// How the bus's names, headers and failures are written in NATS. docs/cluster.md is the specification.

#include <gyre/bus/options.hpp>

#include <span>

namespace gyre::detail::nats {

/// A NATS header. Both texts end in a zero.
struct Field {
  const char* name;
  const char* value;
};

inline constexpr const char* headers_field = "Gyre-Headers";
inline constexpr const char* error_field = "Gyre-Error";

/// A server drops a client whose protocol line passes 4 KiB, and a line holds two subjects.
inline constexpr std::size_t longest_subject = 1024;
inline constexpr std::size_t most_headers = 256;

/// `gyre.<cluster>.<section>.`, to which one or more tokens are added.
std::string subject_prefix(std::string_view cluster, std::string_view section);

/// Throws if it is too long.
std::string subject_of(std::string_view cluster, MessageKind kind, std::string_view address);

/// "send", "publish" or "request".
std::string_view verb_of(MessageKind kind) noexcept;

/// The value of `headers_field`. Throws if there are too many.
std::string encode_headers(const Headers& headers);

/// Those in `headers_field`, and then the other fields as they are. Throws if they are malformed or too many.
Headers decode_headers(std::span<const Field> fields);

/// The value of `error_field`.
std::string encode_error(const Error& error);

/// The failure that a reply with this `error_field` and payload stands for.
Error decode_error(std::string_view value, std::string_view message);

/// What a server counts against its limit for a message with at most one header.
std::size_t size_on_wire(const char* field, std::string_view value, std::string_view payload) noexcept;

}  // namespace gyre::detail::nats
