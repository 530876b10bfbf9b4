#pragma once

#include <gyre/http/router.hpp>

#include <algorithm>
#include <deque>
#include <functional>
#include <string>
#include <unordered_map>
#include <vector>

namespace gyre::detail {

/// A pattern or a prefix that has been checked.
struct Pattern {
  /// Throws unless `source` is well formed.
  explicit Pattern(std::string_view source);

  std::string text;     ///< With no slash at its end, so empty for the root.
  std::string outline;  ///< With the literal segments left empty, which is all that `Request::param` needs.
  int segments = 0;
  bool has_variables = false;
  bool has_wildcard = false;
};

struct HttpRoute {
  std::string method;
  Pattern pattern;
  RouteHandler handler;
};

/// A function for all the requests under a prefix.
template <class F>
struct Hook {
  Pattern prefix;
  F function;
  int rank;           ///< Lower ones are called first,
  std::size_t order;  ///< and then those that were added earlier.
};

template <class F>
using Hooks = std::vector<const Hook<F>*, CachedAllocator<const Hook<F>*>>;

/// A router's functions, in a tree with a level for each segment. A node finds its literal children by hash,
/// so a search costs what the path's length does, whatever the number of routes.
///
/// Hooks are found by the path alone, down every branch that it matches. So no route, however it is written,
/// can be reached past the middleware of a prefix.
class RouteTable {
 public:
  // These throw for what is malformed or is there already.
  void add_route(std::string_view method, std::string_view pattern, RouteHandler handler);
  void add_middleware(std::string_view prefix, Middleware middleware);
  void add_error_handler(std::string_view prefix, ErrorHandler handler);
  void mount(std::string_view prefix, std::shared_ptr<const RouteTable> other);

  // The rest may be called on many threads at once. A `path` is decoded.

  [[nodiscard]] bool has_middleware() const noexcept { return !middleware_.empty(); }

  /// Null if there is none.
  [[nodiscard]] const HttpRoute* find(std::string_view method, std::string_view path) const noexcept;

  /// A short cut: the route that is spelled as the whole `target` is, which therefore needs no decoding.
  [[nodiscard]] const HttpRoute* find_literal(std::string_view method,
                                              std::string_view target) const noexcept {
    const auto found = literal_routes_.find(target);
    return found != literal_routes_.end() ? route_for(method, *found->second) : nullptr;
  }

  /// The value of an `Allow` header. Empty if no route has the path.
  [[nodiscard]] std::string allowed_methods(std::string_view path) const;

  /// @{ In the order of their calls. An empty path has those of the root.
  [[nodiscard]] Hooks<Middleware> middleware_for(std::string_view path) const;
  [[nodiscard]] Hooks<ErrorHandler> error_handlers_for(std::string_view path) const;
  /// @}

 private:
  using HttpRoutes = std::vector<const HttpRoute*>;

  struct Node {
    std::string segment;
    std::unordered_map<std::string_view, Node*> literals;  ///< The keys are the children's segments.
    Node* parameter = nullptr;
    HttpRoutes routes;
    HttpRoutes wildcard_routes;
    Hooks<Middleware> middleware;
    Hooks<ErrorHandler> error_handlers;
  };

  static const HttpRoute* route_for(std::string_view method, const HttpRoutes& routes) noexcept {
    for (const HttpRoute* route : routes) {
      // A method is too short to repay a call of memcmp.
      if (std::ranges::equal(route->method, method, std::equal_to<>())) [[likely]]
        return route;
    }
    return stand_in_for(method, routes);
  }
  static const HttpRoute* stand_in_for(std::string_view method, const HttpRoutes& routes) noexcept;

  template <class Visit>
  static bool walk(const Node& node, std::string_view path, const Visit& visit);
  template <class F>
  Hooks<F> hooks_for(std::string_view path, Hooks<F> Node::* kind) const;
  Node& node_of(const Pattern& pattern);

  // These never move their items.
  std::deque<Node> nodes_;
  std::deque<HttpRoute> routes_;
  std::deque<Hook<Middleware>> middleware_;
  std::deque<Hook<ErrorHandler>> error_handlers_;

  Node root_;
  std::unordered_map<std::string_view, const HttpRoutes*> literal_routes_;
  std::vector<std::shared_ptr<const RouteTable>> mounted_;  ///< While they are shared, they refuse changes.
};

}  // namespace gyre::detail
