// A server's connection. The input is a choice of limits, then what a client sends.
//
// The handler sees just the requests that a plain reading finds, each gets one well-formed response, and none
// of that depends on where the input is cut.

#include <gyre/http/server.hpp>
#include <gyre/promise.hpp>
#include <tests/fuzz/message.hpp>
#include <tests/fuzz/rig.hpp>

#include <fmt/format.h>

#include <deque>

namespace fuzz {
namespace {

using gyre::Future;
using gyre::http::Request;

/// A request, as its handler saw it.
struct Seen {
  std::string line;
  std::string fields;
  std::optional<std::string> content = std::nullopt;  ///< The body and trailers, if it read them all.
};

std::string content_of(std::string_view body, const Fields& trailers) {
  return fmt::format("{}\n{}", body, to_text(trailers));
}

/// The end of the target picks the way of answering.
Future<> answer(const gyre::Context& context, Request request, Seen& seen) {
  const std::string_view target = request.target();
  const gyre::http::Response& response = request.response();
  if (target.ends_with("skip")) co_return response.end("skipped");
  if (target.ends_with("none")) co_return response.status(204).end();
  if (target.ends_with("path")) {
    co_return response.text(fmt::format("{} {}", request.path(), request.query("q").value_or("")));
  }
  if (target.ends_with("json")) co_return response.json(co_await request.json());
  if (target.ends_with("form")) co_return response.text(std::to_string((co_await request.form()).size()));
  if (target.ends_with("late")) {
    const gyre::Promise<> turn(context);
    context.run_on_context([turn] { turn.complete(); });
    co_await turn.future();
  }
  const bool is_streamed = target.ends_with("stream");
  Future<std::string> reading = is_streamed ? request.body_stream().read_all() : request.body();
  const std::string body = co_await std::move(reading);
  seen.content = content_of(body, request.trailers());
  if (is_streamed) response.write("streamed ");
  response.end(body);
}

/// Gives whether input is left that the server must refuse, or close before.
bool require_plain_reading(std::string_view input, const std::deque<Seen>& requests) {
  bool may_go_on = true;
  for (const Seen& seen : requests) {
    input.remove_prefix(std::min(input.find_first_not_of("\r\n"), input.size()));
    std::optional<Message> request = Message::take_head(input);
    require(request.has_value());
    require_same(request->start_line, seen.line);
    require_same(to_text(request->fields), seen.fields);
    const std::size_t after_head = input.size();
    const bool is_whole = request->take_request_body(input);
    require(is_whole || (!seen.content && &seen == &requests.back()));
    if (seen.content) require_same(content_of(request->body, request->trailers), *seen.content);
    // A body that is skipped may end the connection, once its request has been answered.
    may_go_on = is_whole && (seen.content || input.size() == after_head);
  }
  return may_go_on && input.find_first_not_of("\r\n") != std::string_view::npos;
}

/// Leaves out what may differ by rights: the date, a 100 for a body that has come already, and which of a
/// head's faults is named.
std::string describe_responses(std::string_view output, const std::deque<Seen>& requests, bool must_close) {
  std::string text;
  std::size_t answered = 0;
  while (!output.empty()) {
    std::optional<Message> response = Message::take_head(output);
    require(response && response->status() >= 100 && response->status() != 500);
    if (response->status() == 100) continue;
    const bool is_refusal = answered == requests.size();
    require(
        response->take_response_body(output, !is_refusal && requests[answered].line.starts_with("HEAD ")));
    const bool is_last = response->field("connection") == "close";
    require(!is_last || output.empty());
    if (is_refusal) {
      require(is_last && response->status() >= 400);
      return text + "refused";
    }
    std::erase_if(response->fields, [](const auto& field) { return is_called(field, "date"); });
    text += fmt::format("{}\n{}{}\n", response->start_line, to_text(response->fields), response->body);
    ++answered;
    must_close = must_close && !is_last;
  }
  require(answered == requests.size() && !must_close);
  return text;
}

class Servers {
 public:
  Servers() {
    start({.path = paths_[0]});
    start({.path = paths_[1],
           .max_request_line = 40,
           .max_head = 128,
           .max_headers = 4,
           .max_body = 32,
           .max_parameters = 3});
  }

  /// Gives what came of the input.
  std::string talk(unsigned limits, std::string_view input, const Pieces& pieces) {
    seen_.clear();
    Peer client = Peer::connect(rig_, paths_.at(limits));
    client.send_each(pieces);
    client.finish();
    require(client.has_ended());
    rig_.require_no_connections();
    const bool has_rest = require_plain_reading(input, seen_);
    return describe_responses(client.take_received(), seen_, has_rest);
  }

 private:
  void start(const gyre::http::ServerOptions& options) {
    rig_.wait(gyre::http::serve(rig_.context(), options, [this](const Request& request) {
      seen_.push_back({.line = fmt::format("{} {} {}", request.method(), request.target(), request.version()),
                       .fields = to_text(request.headers())});
      return answer(rig_.context(), request, seen_.back());
    }));
  }

  std::deque<Seen> seen_;
  Rig rig_;
  std::vector<std::string> paths_{rig_.path("default"), rig_.path("tight")};
};

}  // namespace

void try_input(std::string_view input) {
  static Servers servers;
  const unsigned limits = take_choice(input, 2);
  const std::string whole = servers.talk(limits, input, {input});
  require_same(servers.talk(limits, input, cut_up(input)), whole);
}

}  // namespace fuzz
