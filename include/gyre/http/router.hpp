#pragma once

#include <gyre/callback.hpp>
#include <gyre/http/request.hpp>

#include <memory>
#include <string_view>

namespace gyre {

namespace http {
class Next;
}

namespace detail {

class RoutedRequest;
class RouteTable;

using RouteHandler = Callback<Future<>(const http::Request&)>;
using Middleware = Callback<Future<>(const http::Request&, const http::Next&)>;
using ErrorHandler = Callback<Future<>(const http::Request&, const Error&)>;

/// Keeps a coroutine's closure and arguments alive while it waits.
template <class F, class... Args>
Future<> call_to_end(std::shared_ptr<F> function, Args... args) {
  co_await (*function)(std::as_const(args)...);
}

/// Gives plain functions and coroutines one signature.
template <class... Args, class F>
Callback<Future<>(const Args&...)> erase_handler(F function) {
  check_handler_value<F, Args...>();
  if constexpr (ReturnsFuture<F, const Args&...>) {
    return [shared = std::make_shared<F>(std::move(function))](const Args&... args) {
      return call_to_end(shared, args...);
    };
  } else {
    return [function = std::move(function)](const Args&... args) mutable {
      call_and_raise([&] { return function(args...); });
      return Future<>();
    };
  }
}

}  // namespace detail

namespace http {

/// What lies behind a middleware. It is cheap to copy, and keeps the request alive.
class Next {
 public:
  /// Passes the request on, unless it has been answered or its client has gone. The future is ready when the
  /// functions behind have ended; their failures go to the error handlers, and not to it. Cancelling it
  /// cancels them. Return or await it, so that earlier middleware can do both. A second call is an error. Any
  /// thread.
  Future<> operator()() const;

 private:
  friend struct detail::Access;
  Next(std::shared_ptr<detail::RoutedRequest> request, std::size_t step) noexcept
      : state_(std::move(request)), step_(step) {}

  std::shared_ptr<detail::RoutedRequest> state_;
  std::size_t step_;
};

/// A handler that passes each request to the route for its method and path.
///
/// A pattern is a decoded path, in which a segment `:name` stands for any one segment, and a last segment `*`
/// for the rest. Where several match, a literal segment wins over a parameter, and that over a wildcard. A
/// slash at the end counts for nothing. Every function that it takes may be a coroutine.
///
/// One thread sets it up. Those calls throw for a malformed pattern, for a route that is there already, and
/// while the router has a copy or is mounted. Copies share their handlers.
class Router {
 public:
  /// With no routes.
  Router();

  /// Has `handler(request)` answer a method, such as `GET`. `*` is every method that has no route of its own.
  template <class F>
  Router& route(std::string_view method, std::string_view pattern, F handler) {
    static_assert(!std::is_same_v<F, Router>, "a router goes under another by mount()");
    static_assert(std::is_invocable_v<F&, const Request&>, "a route's handler takes a gyre::http::Request");
    return add_route(method, pattern, detail::erase_handler<Request>(std::move(handler)));
  }

  /// @{ Short for `route`. A GET route also answers HEAD.
  template <class F>
  Router& get(std::string_view pattern, F handler) {
    return route("GET", pattern, std::move(handler));
  }
  template <class F>
  Router& post(std::string_view pattern, F handler) {
    return route("POST", pattern, std::move(handler));
  }
  template <class F>
  Router& put(std::string_view pattern, F handler) {
    return route("PUT", pattern, std::move(handler));
  }
  template <class F>
  Router& patch(std::string_view pattern, F handler) {
    return route("PATCH", pattern, std::move(handler));
  }
  template <class F>
  Router& del(std::string_view pattern, F handler) {
    return route("DELETE", pattern, std::move(handler));
  }
  /// @}

  /// Calls `middleware(request, next)` first for each request at or under `prefix`, whichever route it has,
  /// or none. That answers the request or calls `next()`. Shorter prefixes come first, and equal ones in the
  /// order that they were added.
  template <class F>
  Router& use(std::string_view prefix, F middleware) {
    static_assert(std::is_invocable_v<F&, const Request&, const Next&>,
                  "middleware takes a gyre::http::Request and a gyre::http::Next");
    return add_middleware(prefix, detail::erase_handler<Request, Next>(std::move(middleware)));
  }

  /// The same for every request.
  template <class F>
  Router& use(F middleware) {
    return use("/", std::move(middleware));
  }

  /// Calls `handler(request, error)` for a request at or under `prefix` that has failed or has no route,
  /// unless its response has begun. The status is `status_of(error)` already. What the handler fails with
  /// goes to the next one: longer prefixes come first, and equal ones in the order that they were added.
  template <class F>
  Router& on_error(std::string_view prefix, F handler) {
    static_assert(std::is_invocable_v<F&, const Request&, const Error&>,
                  "an error handler takes a gyre::http::Request and a gyre::Error");
    return add_error_handler(prefix, detail::erase_handler<Request, Error>(std::move(handler)));
  }

  /// The same for every request.
  template <class F>
  Router& on_error(F handler) {
    return on_error("/", std::move(handler));
  }

  /// Adds the routes, middleware and error handlers of `router`, with `prefix` before their patterns.
  Router& mount(std::string_view prefix, const Router& router);

  /// Routes a request. On its server's context.
  void operator()(const Request& request) const;

 private:
  Router& add_route(std::string_view method, std::string_view pattern, detail::RouteHandler handler);
  Router& add_middleware(std::string_view prefix, detail::Middleware middleware);
  Router& add_error_handler(std::string_view prefix, detail::ErrorHandler handler);
  [[nodiscard]] const std::shared_ptr<detail::RouteTable>& table() const;
  detail::RouteTable& table_to_change();

  std::shared_ptr<detail::RouteTable> table_;
};

}  // namespace http
}  // namespace gyre
