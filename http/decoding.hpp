#pragma once

// The parts of a request, from their form on the wire. What cannot be decoded gives `Errc::bad_input`.

#include <gyre/http/parameters.hpp>
#include <gyre/result.hpp>

namespace gyre::detail {

/// A request's target, in its two parts. They are not decoded.
struct Target {
  std::string_view path;
  std::string_view query;
};

/// It leaves out the scheme and host of an absolute target.
Target split_target(std::string_view target) noexcept;

/// The path of `target`, if it is sure to need no decoding. Otherwise empty.
std::string_view plain_path(std::string_view target) noexcept;

/// Decodes a path, and joins runs of slashes. It refuses whatever a proxy, a file system or a second
/// decoder could split into other segments than the router does.
Result<std::string> decode_path(std::string_view path);

/// Removes the first segment from a decoded `path`, with the slash before it. Empty if there is none.
inline std::string_view take_segment(std::string_view& path) noexcept {
  if (path.empty()) return {};
  std::size_t end = 1;
  while (end < path.size() && path[end] != '/') ++end;
  const std::string_view segment(path.data() + 1, end - 1);
  path.remove_prefix(end);
  return segment;
}

/// Decodes `application/x-www-form-urlencoded` text. `origin` names it in errors.
Result<http::Parameters> decode_parameters(std::string_view text, std::size_t limit, std::string_view origin);

/// See `Request::cookies`.
http::Parameters decode_cookies(std::string_view field_lines);

/// What a body can be decoded as.
enum class BodyType : bool { json, form };

/// Fails with 415 if the `field_lines` say that the body is something else.
Result<> check_body_type(std::string_view field_lines, BodyType expected);

Result<Json> decode_json(std::string_view text);

}  // namespace gyre::detail
