// Server-sent events, as the HTML standard's section 9.2 has them.

#include <http/exchange.hpp>

#include <fmt/format.h>

namespace gyre::http {
namespace {

void add_line(std::string& text, std::string_view field, std::string_view value) {
  text.append(field).append(": ").append(value).push_back('\n');
}

void add_label(std::string& text, std::string_view field, std::string_view value) {
  if (value.find_first_of(std::string_view("\r\n\0", 3)) != std::string_view::npos) {
    throw Error(Errc::invalid_argument,
                fmt::format("an event's name or id cannot hold a line end or NUL, as {:?} does", value));
  }
  add_line(text, field, value);
}

void add_data(std::string& text, std::string_view data) {
  while (true) {
    const auto size = static_cast<std::size_t>(
        std::ranges::find_if(data, [](char c) { return c == '\r' || c == '\n'; }) - data.begin());
    add_line(text, "data", data.substr(0, size));
    data.remove_prefix(size);
    if (data.empty()) return;
    data.remove_prefix(data.starts_with("\r\n") ? 2 : 1);
  }
}

/// Sends comments until the stream ends, and ends it if its server closes first.
Future<> keep_alive(net::Writer body, Duration period) {
  while (true) {
    const Result<> closing =
        co_await detail::stream_of(body).wait_for(detail::Stream::Event::shutdown).timeout(period).result();
    if (closing) body.end();
    if (closing || closing.error().code() != Errc::timeout) co_return;
    body.write(":\n\n");
  }
}

}  // namespace

/// The users' share in the stream, apart from that of `keep_alive`.
class EventStream::Owner {
 public:
  explicit Owner(net::Writer writer) noexcept : body(std::move(writer)) {}
  Owner(const Owner&) = delete;
  Owner& operator=(const Owner&) = delete;
  ~Owner() { body.end(); }

  net::Writer body;
};

EventStream::EventStream(net::Writer body) : owner_(std::make_shared<Owner>(std::move(body))) {}

const net::Writer& EventStream::body() const {
  if (!owner_) detail::throw_moved_from("EventStream");
  return owner_->body;
}

Future<> EventStream::send(const Event& event) const {
  std::string text;
  if (!event.name.empty()) add_label(text, "event", event.name);
  if (event.id) add_label(text, "id", *event.id);
  if (event.retry) {
    if (event.retry->count() < 0) throw Error(Errc::invalid_argument, "an event's retry cannot be negative");
    add_line(text, "retry", std::to_string(event.retry->count()));
  }
  add_data(text, event.data);
  text.push_back('\n');
  return body().write(text);
}

void EventStream::end() const { body().end(); }

Future<> EventStream::ended() const {
  return detail::stream_of(body()).wait_for(detail::Stream::Event::output_end).recover([](const Error&) {});
}

EventStream Response::events(EventStreamOptions options) const {
  if (options.keep_alive.count() <= 0) {
    throw Error(Errc::invalid_argument, "an event stream's keep_alive must be above zero");
  }
  detail::Exchange& exchange = detail::exchange_of(*this);
  on_context(exchange, [](detail::Exchange& target) {
    // The last keeps nginx from holding events back.
    target.response_head().default_fields(
        "Content-Type: text/event-stream\r\nCache-Control: no-cache\r\nX-Accel-Buffering: no\r\n");
  });
  EventStream events(stream());
  on_context(exchange, [period = options.keep_alive](detail::Exchange& target) {
    keep_alive(target.response_stream().writer(), period);
  });
  return events;
}

}  // namespace gyre::http
