#include <http/route_table.hpp>

#include <http/decoding.hpp>
#include <http/fields.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

namespace gyre::detail {
namespace {

constexpr std::string_view any_method = "*";

[[noreturn]] void refuse_pattern(std::string_view pattern, std::string_view cause) {
  throw Error(Errc::invalid_argument, fmt::format("the pattern {:?} {}", pattern, cause));
}

constexpr bool is_name_char(char c) noexcept {
  return (to_lower(c) >= 'a' && to_lower(c) <= 'z') || (c >= '0' && c <= '9') || c == '_';
}

constexpr bool is_method_char(char c) noexcept { return (c >= 'A' && c <= 'Z') || c == '-'; }

Pattern prefix_of(std::string_view text) {
  Pattern prefix(text);
  if (prefix.has_wildcard)
    refuse_pattern(text, "is a prefix, which takes in all that is under it: leave out the *");
  return prefix;
}

std::string_view shown(const Pattern& pattern) noexcept {
  return pattern.text.empty() ? "/" : std::string_view(pattern.text);
}

}  // namespace

Pattern::Pattern(std::string_view source) : text(source) {
  if (!source.starts_with('/')) refuse_pattern(source, "must start with a slash");
  if (source.contains("//")) refuse_pattern(source, "has an empty segment");
  if (source.find_first_of("%?#") != std::string_view::npos)
    refuse_pattern(source, "must be a decoded path, with no %, query or fragment");
  if (source.find_first_of("{}") != std::string_view::npos)
    refuse_pattern(source, "has a brace: a parameter is written :name");
  if (const Result<std::string> path = decode_path(source); !path)
    refuse_pattern(source, fmt::format("can match nothing: {}", path.error().what()));
  if (text.ends_with('/')) text.pop_back();

  std::set<std::string_view> names;
  for (std::string_view rest = text; !rest.empty(); ++segments) {
    const std::string_view segment = take_segment(rest);
    if (segment.starts_with(':')) {
      if (segment.size() == 1 || !std::ranges::all_of(segment.substr(1), is_name_char))
        refuse_pattern(source, "must name each parameter with letters, digits and _");
      if (!names.insert(segment).second) refuse_pattern(source, fmt::format("has {} twice", segment));
    } else if (segment.contains('*')) {
      if (segment != "*" || !rest.empty())
        refuse_pattern(source, "may have * only as its whole last segment");
      has_wildcard = true;
    }
    outline.append(1, '/').append(segment.starts_with(':') || has_wildcard ? segment : "");
  }
  has_variables = has_wildcard || !names.empty();
}

// Setting up.

/// Makes it if need be. A wildcard has none of its own.
RouteTable::Node& RouteTable::node_of(const Pattern& pattern) {
  Node* node = &root_;
  for (std::string_view rest = pattern.text; !rest.empty() && rest != "/*";) {
    const std::string_view segment = take_segment(rest);
    if (segment.starts_with(':')) {
      if (node->parameter == nullptr) node->parameter = &nodes_.emplace_back();
      node = node->parameter;
    } else if (const auto found = node->literals.find(segment); found != node->literals.end()) {
      node = found->second;
    } else {
      Node& child = nodes_.emplace_back();
      child.segment = segment;
      node = node->literals[child.segment] = &child;
    }
  }
  return *node;
}

void RouteTable::add_route(std::string_view method, std::string_view pattern, RouteHandler handler) {
  if (method != any_method && (method.empty() || !std::ranges::all_of(method, is_method_char))) {
    throw Error(Errc::invalid_argument,
                fmt::format("a route's method must be * or in capitals, such as GET, not {:?}", method));
  }
  HttpRoute added{.method = std::string(method), .pattern = Pattern(pattern), .handler = std::move(handler)};
  Node& node = node_of(added.pattern);
  HttpRoutes& rivals = added.pattern.has_wildcard ? node.wildcard_routes : node.routes;
  if (const auto rival = std::ranges::find(rivals, method, &HttpRoute::method); rival != rivals.end()) {
    throw Error(Errc::invalid_argument,
                fmt::format("the route {} {} matches the same requests as {} {}", method,
                            shown(added.pattern), method, shown((*rival)->pattern)));
  }
  const HttpRoute& route = routes_.emplace_back(std::move(added));
  rivals.push_back(&route);
  if (!route.pattern.has_variables) literal_routes_.emplace(shown(route.pattern), &rivals);
}

void RouteTable::add_middleware(std::string_view prefix, Middleware middleware) {
  const Pattern checked = prefix_of(prefix);
  middleware_.push_back({checked, std::move(middleware), checked.segments, middleware_.size()});
  node_of(checked).middleware.push_back(&middleware_.back());
}

void RouteTable::add_error_handler(std::string_view prefix, ErrorHandler handler) {
  const Pattern checked = prefix_of(prefix);
  error_handlers_.push_back({checked, std::move(handler), -checked.segments, error_handlers_.size()});
  node_of(checked).error_handlers.push_back(&error_handlers_.back());
}

void RouteTable::mount(std::string_view prefix, std::shared_ptr<const RouteTable> other) {
  const auto under = [start = prefix_of(prefix).text](const Pattern& pattern) {
    return std::string(start).append(shown(pattern));
  };
  // Middleware goes first, so that a conflict leaves no route without it.
  for (const auto& hook : other->middleware_) add_middleware(under(hook.prefix), hook.function);
  for (const auto& hook : other->error_handlers_) add_error_handler(under(hook.prefix), hook.function);
  for (const HttpRoute& route : other->routes_) add_route(route.method, under(route.pattern), route.handler);
  mounted_.push_back(std::move(other));
}

// Searching.

/// Calls `visit(node, is_whole_path)` for each node that the start of `path` matches, the best match first,
/// until that gives true.
template <class Visit>
bool RouteTable::walk(const Node& node, std::string_view path, const Visit& visit) {
  const std::string_view segment = take_segment(path);
  if (!segment.empty()) {
    const auto literal = node.literals.empty() ? node.literals.end() : node.literals.find(segment);
    if (literal != node.literals.end() && walk(*literal->second, path, visit)) return true;
    if (node.parameter != nullptr && walk(*node.parameter, path, visit)) return true;
  }
  return visit(node, segment.empty());
}

const HttpRoute* RouteTable::stand_in_for(std::string_view method, const HttpRoutes& routes) noexcept {
  const HttpRoute* stand_in = nullptr;
  for (const HttpRoute* route : routes) {
    if (method == "HEAD" && route->method == "GET") return route;
    if (route->method == any_method) stand_in = route;
  }
  return stand_in;
}

const HttpRoute* RouteTable::find(std::string_view method, std::string_view path) const noexcept {
  const HttpRoute* found = nullptr;
  walk(root_, path, [&](const Node& node, bool is_whole_path) {
    if (is_whole_path) found = route_for(method, node.routes);
    if (found == nullptr) found = route_for(method, node.wildcard_routes);
    return found != nullptr;
  });
  return found;
}

std::string RouteTable::allowed_methods(std::string_view path) const {
  std::set<std::string_view> methods;
  walk(root_, path, [&](const Node& node, bool is_whole_path) {
    for (const HttpRoute* route : node.wildcard_routes) methods.insert(route->method);
    if (!is_whole_path) return false;
    for (const HttpRoute* route : node.routes) methods.insert(route->method);
    return false;
  });
  if (methods.contains("GET")) methods.insert("HEAD");
  return fmt::format("{}", fmt::join(methods, ", "));
}

template <class F>
Hooks<F> RouteTable::hooks_for(std::string_view path, Hooks<F> Node::* kind) const {
  Hooks<F> hooks;
  walk(root_, path, [&](const Node& node, bool /*is_whole_path*/) {
    hooks.append_range(node.*kind);
    return false;
  });
  std::ranges::sort(hooks, {}, [](const Hook<F>* hook) { return std::pair(hook->rank, hook->order); });
  return hooks;
}

Hooks<Middleware> RouteTable::middleware_for(std::string_view path) const {
  return hooks_for(path, &Node::middleware);
}

Hooks<ErrorHandler> RouteTable::error_handlers_for(std::string_view path) const {
  return hooks_for(path, &Node::error_handlers);
}

}  // namespace gyre::detail
