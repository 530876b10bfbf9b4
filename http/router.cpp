// A request's way through a router: middleware, then its route, and on a failure the error handlers.

#include <gyre/http/router.hpp>

#include <gyre/context.hpp>
#include <http/decoding.hpp>
#include <http/exchange.hpp>
#include <http/failure.hpp>
#include <http/route_table.hpp>

namespace gyre {
namespace detail {
namespace {

/// Lets `Request::param` see the pattern's variables.
void note_match(Exchange& exchange, const Pattern& pattern) {
  if (pattern.has_variables) exchange.patterns().add(pattern.outline);
}

}  // namespace

/// Where one request stands. Only its context touches it. A request that goes straight to its route has none
/// unless it fails.
class RoutedRequest final : public std::enable_shared_from_this<RoutedRequest> {
 public:
  using Table = std::shared_ptr<const RouteTable>;

  static std::shared_ptr<RoutedRequest> make(Table table, const http::Request& request) {
    return std::allocate_shared<RoutedRequest>(CachedAllocator<RoutedRequest>(), std::move(table), request);
  }

  RoutedRequest(Table table, http::Request request);

  [[nodiscard]] Exchange& exchange() const { return exchange_of(request_); }

  /// Calls the middleware with this number, or after the last one the route.
  Future<> take_step(std::size_t step);

  /// Gives `error` to the error handler with this number.
  Future<> handle(const Error& error, std::size_t index = 0);

 private:
  Future<> call_route();
  Future<> after_error_handler(const Error& error, const Result<>& outcome, std::size_t index);

  Table table_;
  http::Request request_;
  std::string_view path_;  ///< Empty if no route can have it.
  std::optional<Error> path_error_;
  Hooks<Middleware> middleware_;
  std::size_t steps_taken_ = 0;
};

RoutedRequest::RoutedRequest(Table table, http::Request request)
    : table_(std::move(table)), request_(std::move(request)) {
  try {
    path_ = request_.path();
    if (!path_.starts_with('/')) path_ = {};
  } catch (const Error& error) {
    path_error_ = error;
  }
  middleware_ = table_->middleware_for(path_);
}

Future<> RoutedRequest::take_step(std::size_t step) {
  if (step != steps_taken_) throw Error(Errc::invalid_argument, "a middleware has called next() twice");
  ++steps_taken_;
  if (exchange().connection() == nullptr) return {};
  if (const std::string_view fields = exchange().response_head().field_lines(); !fields.empty())
    exchange().notes().lasting_fields = net::Bytes(fields);

  const auto call = [&] {
    if (step == middleware_.size()) return call_route();
    note_match(exchange(), middleware_[step]->prefix);
    return middleware_[step]->function(request_, Access::make<http::Next>(shared_from_this(), step + 1));
  };
  Future<> done = call_for_future<void>(call);
  if (!done.is_ready())
    return done.recover([self = shared_from_this()](const Error& error) { return self->handle(error); });
  const Result<> outcome = Futures::take(done);
  return outcome ? Future<>() : handle(outcome.error());
}

Future<> RoutedRequest::call_route() {
  if (path_.empty()) return path_error_.value_or(http::failure(404));
  if (const HttpRoute* route = table_->find(exchange().method(), path_)) {
    note_match(exchange(), route->pattern);
    return route->handler(request_);
  }
  const std::string allowed = table_->allowed_methods(path_);
  if (allowed.empty()) return http::failure(404);
  request_.response().header("Allow", allowed);
  return http::failure(405);
}

Future<> RoutedRequest::handle(const Error& error, std::size_t index) {
  const Hooks<ErrorHandler> handlers = table_->error_handlers_for(path_);
  Exchange& target = exchange();
  if (index == handlers.size() || target.connection() == nullptr || target.streamed_response() != nullptr) {
    request_.fail(error);
    return {};
  }
  const Error judged = judge_failure(target, error);
  target.response_head() = target.head_for_failure(http::status_of(judged), is_answer(judged));
  target.notes().set_refusal(judged);  // for a handler that only looks
  note_match(target, handlers[index]->prefix);
  return call_for_future<void>(handlers[index]->function, request_, judged)
      .on_complete([self = shared_from_this(), judged, index](const Result<>& outcome) {
        return self->after_error_handler(judged, outcome, index);
      });
}

/// A fault is reported unless the handler has passed it on, or has made another answer of it than a 5xx.
Future<> RoutedRequest::after_error_handler(const Error& error, const Result<>& outcome, std::size_t index) {
  const bool is_dealt_with =
      outcome ? exchange().response_head().status() < 500
              : is_answer(outcome.error()) || std::string_view(outcome.error().what()) == error.what();
  if (!is_dealt_with && !is_answer(error)) exchange().report(error);
  return outcome ? Future<>() : handle(outcome.error(), index + 1);
}

namespace {

/// For a route that was called with no `RoutedRequest`, and has failed or still waits.
[[gnu::noinline]] void follow(const std::shared_ptr<RouteTable>& table, const http::Request& request,
                              Future<> done) {
  if (done.is_ready()) {
    RoutedRequest::make(table, request)->handle(Futures::take(done).error());
  } else {
    done.recover(
        [table, request](const Error& error) { return RoutedRequest::make(table, request)->handle(error); });
  }
}

[[gnu::noinline]] void route_in_steps(const std::shared_ptr<RouteTable>& table,
                                      const http::Request& request) {
  RoutedRequest::make(table, request)->take_step(0);
}

/// Null unless the request can go straight to it.
const HttpRoute* direct_route(const RouteTable& table, const Exchange& exchange) noexcept {
  if (table.has_middleware()) return nullptr;
  const std::string_view target = exchange.target();
  if (const HttpRoute* route = table.find_literal(exchange.method(), target)) return route;
  const std::string_view path = plain_path(target);
  return path.empty() ? nullptr : table.find(exchange.method(), path);
}

}  // namespace
}  // namespace detail

namespace http {

Future<> Next::operator()() const {
  if (!state_) detail::throw_moved_from("Next");
  detail::ContextCore& context = state_->exchange().context();
  if (context.is_current()) return state_->take_step(step_);
  Future<> now;
  return detail::then_on(&context, now, [next = *this] { return next.state_->take_step(next.step_); });
}

Router::Router() : table_(std::make_shared<detail::RouteTable>()) {}

const std::shared_ptr<detail::RouteTable>& Router::table() const {
  if (!table_) [[unlikely]]
    detail::throw_moved_from("Router");
  return table_;
}

detail::RouteTable& Router::table_to_change() {
  if (table().use_count() == 1) return *table_;
  throw Error(Errc::invalid_argument, "a router cannot change once it is served, mounted or copied");
}

Router& Router::add_route(std::string_view method, std::string_view pattern, detail::RouteHandler handler) {
  table_to_change().add_route(method, pattern, std::move(handler));
  return *this;
}

Router& Router::add_middleware(std::string_view prefix, detail::Middleware middleware) {
  table_to_change().add_middleware(prefix, std::move(middleware));
  return *this;
}

Router& Router::add_error_handler(std::string_view prefix, detail::ErrorHandler handler) {
  table_to_change().add_error_handler(prefix, std::move(handler));
  return *this;
}

Router& Router::mount(std::string_view prefix, const Router& router) {
  if (&router == this) throw Error(Errc::invalid_argument, "a router cannot be mounted on itself");
  table_to_change().mount(prefix, router.table());
  return *this;
}

[[gnu::flatten]] void Router::operator()(const Request& request) const {
  detail::Exchange& exchange = detail::exchange_of(request);
  if (!exchange.context().is_current() && !exchange.check_caller("a Router")) [[unlikely]]
    return;
  const detail::HttpRoute* route = detail::direct_route(*table(), exchange);
  if (route == nullptr) return detail::route_in_steps(table_, request);
  detail::note_match(exchange, route->pattern);
  Future<> done = detail::call_for_future<void>(route->handler, request);
  if (!done.is_ready() || detail::Futures::has_failed(done)) [[unlikely]]
    detail::follow(table_, request, std::move(done));
}

}  // namespace http
}  // namespace gyre
