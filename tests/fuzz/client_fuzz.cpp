// A client's connection. The input is a choice of limits, a choice of call, then what a server answers.
//
// A response that the client gives is the one that a plain reading finds, every request that it sends is
// well-formed, and the outcome does not depend on where the input is cut.

#include <gyre/http/client.hpp>
#include <tests/fuzz/message.hpp>
#include <tests/fuzz/rig.hpp>

#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <array>

namespace fuzz {
namespace {

using gyre::Future;
using gyre::http::Client;

enum class Call : std::uint8_t { get, head, post, stream };

constexpr std::string_view failed = "failed";
constexpr std::string_view second_answer =
    "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 0\r\n\r\n";

std::string describe(int status, const Fields& fields, std::string_view body, const Fields& trailers) {
  return fmt::format("{}\n{}\n{}\n{}", status, to_text(fields), body, to_text(trailers));
}

Future<std::string> make_call(Client client, Call call) {
  gyre::http::ClientRequest request{.url = "http://host/a/b?c"};
  if (call == Call::head) request.method = "HEAD";
  if (call == Call::post) request = {.method = "POST", .url = request.url, .body = "posted"};
  if (call != Call::stream) {
    const gyre::http::ClientResponse response = co_await client.send(std::move(request));
    co_return describe(response.status(), response.headers(), response.body(), response.trailers());
  }
  const gyre::http::StreamedResponse response = co_await client.stream(std::move(request));
  const std::string body = co_await response.body().read_all();
  co_return describe(response.status(), response.headers(), body, response.trailers());
}

/// Requires whole members of gzip.
std::string inflated(std::string packed) {
  z_stream stream{};
  require(inflateInit2(&stream, MAX_WBITS + 16) == Z_OK);
  stream.next_in = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_in = static_cast<uInt>(packed.size());
  std::string plain;
  std::array<char, 4096> block;
  for (int status = Z_STREAM_END; status != Z_STREAM_END || stream.avail_in > 0;) {
    if (status == Z_STREAM_END) inflateReset(&stream);
    stream.next_out = reinterpret_cast<Bytef*>(block.data());
    stream.avail_out = block.size();
    status = inflate(&stream, Z_NO_FLUSH);
    require(status == Z_OK || status == Z_STREAM_END);
    plain.append(block.data(), block.size() - stream.avail_out);
  }
  inflateEnd(&stream);
  return plain;
}

void require_plain_reading(std::string_view input, Call call, std::string_view outcome) {
  std::optional<Message> response;
  do {
    response = Message::take_head(input, Folds::joined);
    require(response && response->status() >= 100);
  } while (response->status() < 200);
  require(response->take_response_body(input, call == Call::head));
  const auto description = [&] {
    return describe(response->status(), response->fields, response->body, response->trailers);
  };
  if (response->field("content-encoding") && description() != outcome) {
    response->body = inflated(response->body);
    std::erase_if(response->fields, [](const auto& field) {
      return is_called(field, "content-encoding") || is_called(field, "content-length");
    });
  }
  require_same(description(), outcome);
}

/// Gives the request that has come, or nothing.
std::string take_request(Peer& server) {
  std::string bytes = server.take_received();
  if (bytes.empty()) return bytes;
  std::string_view rest = bytes;
  std::optional<Message> request = Message::take_head(rest);
  require(request && request->take_request_body(rest) && rest.empty());
  require(std::ranges::count(request->start_line, ' ') == 2 && request->field("host") == "host");
  return bytes;
}

class Stage {
 public:
  /// Gives what came of the input, which answers the first request. Any second is a redirect's.
  std::string talk(const gyre::http::ClientOptions& options, Call call, std::string_view input,
                   const Pieces& pieces) {
    const Client client(rig_.context(), options);
    Future<std::string> result =
        rig_.context().spawn([&] { return make_call(client, call); }).recover([](const gyre::Error&) {
          return std::string(failed);
        });
    const std::string redirected = serve(pieces);
    rig_.settle();
    require(result.is_ready());
    const std::string outcome = result.get();
    if (outcome != failed && redirected.empty()) require_plain_reading(input, call, outcome);
    rig_.require_no_connections();
    return redirected + outcome;
  }

  [[nodiscard]] const std::string& path() const { return listener_.path(); }

 private:
  /// Gives the second request, if any.
  std::string serve(const Pieces& pieces) {
    std::optional<Peer> server = listener_.accept();
    require(server && !take_request(*server).empty());
    std::string second;
    for (const std::string_view piece : pieces) {
      server->send(piece);
      second = take_request(*server);
      if (!second.empty()) break;
    }
    if (second.empty()) {
      server->finish();
      server = listener_.accept();
      if (server) second = take_request(*server);
    }
    if (server) server->send(second_answer);
    return second;
  }

  Rig rig_;
  Listener listener_{rig_};
};

}  // namespace

void try_input(std::string_view input) {
  static Stage stage;
  // With a path, every request goes there, whatever a redirect names.
  gyre::http::ClientOptions options{.path = stage.path()};
  if (take_choice(input, 2) == 1) options = {.path = stage.path(), .max_head = 96, .max_body = 32};
  const auto call = static_cast<Call>(take_choice(input, 4));
  const std::string whole = stage.talk(options, call, input, {input});
  require_same(stage.talk(options, call, input, cut_up(input)), whole);
}

}  // namespace fuzz
