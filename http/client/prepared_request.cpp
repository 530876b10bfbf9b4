#include <http/client/prepared_request.hpp>

#include <http/append_field.hpp>
#include <http/fields.hpp>

#include <fmt/format.h>

namespace gyre::detail {
namespace {

using Kind = Framing::Kind;
using Field = http::Headers::value_type;
using Words = std::initializer_list<std::string_view>;

bool is_among(std::string_view word, Words words) noexcept { return std::ranges::contains(words, word); }

/// A name that ends in a hyphen stands for all that start with it.
bool is_called(const Field& field, Words names) noexcept {
  return std::ranges::any_of(names, [own = std::string_view(field.first)](std::string_view name) {
    return name.ends_with('-') ? starts_with_ignoring_case(own, name) : equals_ignoring_case(own, name);
  });
}

/// A credential can have any name, so only what is known to be none goes to another origin.
bool may_be_secret(const Field& field) noexcept {
  return !is_called(
      field, {"accept", "accept-", "cache-control", "connection", "content-", "if-", "range", "user-agent"});
}

}  // namespace

PreparedRequest::PreparedRequest(http::ClientRequest&& request, Url&& url) noexcept
    : method_(std::move(request.method)),
      url_(std::move(url)),
      url_text_(std::move(request.url)),
      headers_(std::move(request.headers)),
      body_(std::move(request.body)),
      trailers_(std::move(request.trailers)),
      is_streamed_(static_cast<bool>(body_.write_)) {}

Result<std::unique_ptr<PreparedRequest>> PreparedRequest::of(http::ClientRequest&& request) {
  Result<Url> url = Url::parse(request.url, Url::Family::http);
  if (!url) return url.error();
  if (!is_token(request.method) || request.method == "CONNECT") {
    return Error(Errc::invalid_argument, fmt::format("{}: {:?} cannot be the method of a request",
                                                     url.value().without_query(), request.method));
  }
  std::unique_ptr<PreparedRequest> prepared(new PreparedRequest(std::move(request), std::move(url.value())));
  if (const Result<> checked = prepared->check_and_frame(); !checked) return prepared->named(checked.error());
  return prepared;
}

Result<> PreparedRequest::check_and_frame() {
  if (is_streamed_) {
    framing_.kind = Kind::chunks;
  } else if (!body().empty() || is_among(method_, {"POST", "PUT", "PATCH"})) {
    framing_ = {.kind = Kind::length, .length = body().size()};
  }
  for (const Field& field : headers_) {
    if (!is_valid_field(field.first, field.second)) return invalid_field_error(field.first);
    if (is_called(field, {"connection"}) && list_has(field.second, "close")) asks_to_close_ = true;
    if (!is_streamed_ || !is_called(field, {"content-length"})) continue;
    const std::optional<std::uint64_t> length = parse_length(trim(field.second));
    if (!length) return Error(Errc::invalid_argument, "its Content-Length is not a number");
    framing_ = {.kind = Kind::length, .length = *length};
  }
  if (trailers_ && framing_.kind != Kind::chunks)
    return Error(Errc::invalid_argument, "trailers need a body that is a stream, with no Content-Length");
  std::erase_if(headers_,
                [](const Field& field) { return is_called(field, {"content-length", "transfer-encoding"}); });
  if (body_.is_json_ && !has_header("content-type"))
    headers_.emplace_back("Content-Type", "application/json");
  return {};
}

bool PreparedRequest::has_header(std::string_view name) const noexcept {
  return std::ranges::any_of(headers_, [name](const Field& field) { return is_called(field, {name}); });
}

bool PreparedRequest::can_be_retried() const noexcept {
  return !is_streamed_ && is_among(method_, {"GET", "HEAD", "PUT", "DELETE", "OPTIONS", "TRACE"});
}

Error PreparedRequest::named(const Error& cause) const {
  return {cause.code(), fmt::format("{} {}: {}", method_, url_.without_query(), cause.what())};
}

void PreparedRequest::write_head(ByteQueue& output, const http::ClientOptions& options) const {
  constexpr std::string_view version = " HTTP/1.1\r\n";
  char* out = output.reserve(method_.size() + 1 + url_.target.size() + version.size());
  out = copy_bytes(copy_bytes(out, method_), " ");
  output.commit(copy_bytes(copy_bytes(out, url_.target), version));
  if (!has_header("host")) append_field(output, "Host", url_.authority);
  for (const auto& [name, value] : headers_) append_field(output, name, value);
  if (!options.user_agent.empty() && !has_header("user-agent")) {
    append_field(output, "User-Agent", options.user_agent);
  }
  // Who asks for a length or a range means that of the plain text.
  if (options.decompress && !is_head() && !has_header("accept-encoding") && !has_header("range")) {
    output.append("Accept-Encoding: gzip\r\n");
  }
  if (framing_.kind == Kind::chunks) output.append("Transfer-Encoding: chunked\r\n");
  if (framing_.kind == Kind::length) {
    append_field(output, "Content-Length", fmt::format_int(framing_.length).c_str());
  }
  output.append(crlf);
}

// RFC 9110, section 15.4.
bool PreparedRequest::redirect(int status, Url next) {
  const bool becomes_get = status == 303 ? !is_head() : status < 303 && method_ == "POST";
  if (is_streamed_ && !becomes_get) return false;
  if (becomes_get) {
    method_ = "GET";
    body_ = {};
    framing_ = {};
    is_streamed_ = false;
    std::erase_if(headers_, [](const Field& field) { return is_called(field, {"content-", "expect"}); });
  }
  if (!next.has_origin_of(url_)) std::erase_if(headers_, may_be_secret);
  url_ = std::move(next);
  url_text_ = url_.to_string();
  return true;
}

}  // namespace gyre::detail
