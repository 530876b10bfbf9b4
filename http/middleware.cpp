#include <gyre/http/middleware.hpp>

#include <gyre/log.hpp>
#include <http/fields.hpp>
#include <http/origin.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace gyre::http {
namespace {

[[noreturn]] void refuse_option(std::string_view cause) {
  throw Error(Errc::invalid_argument, fmt::format("cors: {}", cause));
}

/// Whether a browser could send it, which leaves a default port out.
bool is_origin(std::string_view text) noexcept {
  const std::optional<detail::Origin> origin = detail::Origin::parse(text);
  return origin && text.substr(origin->scheme.size() + 3) == origin->authority;
}

/// Methods or the names of headers, as one header's value.
std::string token_list(const std::vector<std::string>& tokens) {
  for (const std::string& token : tokens) {
    if (!detail::is_token(token))
      refuse_option(fmt::format("{:?} is not a method or the name of a header", token));
  }
  return fmt::format("{}", fmt::join(tokens, ", "));
}

/// The server's side of the CORS protocol, in the Fetch standard.
class Cors {
 public:
  explicit Cors(const CorsOptions& options);
  Future<> operator()(const Request& request, const Next& next) const;

 private:
  [[nodiscard]] bool is_listed(std::string_view origin) const noexcept {
    return std::ranges::any_of(
        origins_, [origin](const std::string& each) { return detail::equals_ignoring_case(each, origin); });
  }

  std::vector<std::string> origins_;
  std::string methods_;
  std::string headers_;
  std::string exposed_headers_;
  std::string max_age_;
  bool allows_any_;
  bool credentials_;
};

Cors::Cors(const CorsOptions& options)
    : origins_(options.origins),
      methods_(token_list(options.methods)),
      headers_(token_list(options.headers)),
      exposed_headers_(token_list(options.exposed_headers)),
      max_age_(std::to_string(options.max_age.count())),
      allows_any_(origins_.size() == 1 && origins_.front() == "*"),
      credentials_(options.credentials) {
  if (origins_.empty()) refuse_option("it needs origins, or \"*\" for any");
  if (allows_any_ && credentials_) refuse_option("credentials need a list of origins, and not \"*\"");
  if (options.max_age.count() < 0) refuse_option("max_age must not be negative");
  if (const auto bad = std::ranges::find_if_not(origins_, is_origin); !allows_any_ && bad != origins_.end()) {
    refuse_option(fmt::format(
        "{:?} is not an origin such as https://example.com, with no path, * or default port", *bad));
  }
}

Future<> Cors::operator()(const Request& request, const Next& next) const {
  const Response& response = request.response();
  const std::optional<std::string_view> origin = request.header("Origin");
  const bool is_preflight =
      origin && request.method() == "OPTIONS" && request.header("Access-Control-Request-Method");
  const bool is_allowed = allows_any_ || (origin && is_listed(*origin));

  // Even with no origin, or a cache would give this response to a page that needs the headers.
  if (!allows_any_) response.add_header("Vary", "Origin");
  if (is_allowed) response.header("Access-Control-Allow-Origin", allows_any_ ? "*" : *origin);
  if (is_allowed && credentials_) response.header("Access-Control-Allow-Credentials", "true");
  if (!is_preflight) {
    if (is_allowed && !exposed_headers_.empty())
      response.header("Access-Control-Expose-Headers", exposed_headers_);
    return next();
  }
  if (!is_allowed) return failure(403, "pages of this origin may not make requests here");
  response.header("Access-Control-Allow-Methods", methods_).header("Access-Control-Allow-Headers", headers_);
  response.header("Access-Control-Max-Age", max_age_).status(204).end();
  return {};
}

void log_access(const AccessRecord& record) {
  const std::string_view path = std::string_view(record.target).substr(0, record.target.find('?'));
  const Sent& sent = record.sent;
  log::info("{} {} {} {} {} B {:.3f} ms", record.client.host(), record.method, path,
            sent.status != 0 ? std::to_string(sent.status) : "gone", sent.body_size,
            std::chrono::duration<double, std::milli>(record.duration).count());
}

}  // namespace

Middleware cors(const CorsOptions& options) { return Cors(options); }

Middleware access_log(Callback<void(const AccessRecord&)> write) {
  if (!write) write = &log_access;
  return [write = std::move(write)](const Request& request, const Next& next) {
    // Copies, since a handle would keep a request that its handler has dropped from getting its 500.
    AccessRecord record{.client = request.remote_address(),
                        .method = std::string(request.method()),
                        .target = std::string(request.target())};
    request.response().done().on_complete(
        [write, record = std::move(record),
         start = std::chrono::steady_clock::now()](const Result<Sent>& sent) mutable {
          record.sent = sent.value_or({});
          record.duration = std::chrono::steady_clock::now() - start;
          write(record);
        });
    return next();
  };
}

}  // namespace gyre::http
