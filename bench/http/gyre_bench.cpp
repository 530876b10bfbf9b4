#include "bench/http/rows.hpp"

#include <gyre/gyre.hpp>
#include <gyre/http.hpp>

#include <atomic>
#include <cstdint>
#include <string>
#include <string_view>

namespace bench {
namespace {

using gyre::Waiting;
using gyre::http::Request;

struct Answers {
  void operator()(const Request& request) const {
    request.response().header("Content-Type", "text/plain").end(body);
  }

  std::string_view body;
};

struct AnswersInCoroutine {
  gyre::Future<> operator()(Request request) const {
    Answers{body}(request);
    co_return;
  }

  std::string_view body;
};

struct ReadsThenAnswers {
  gyre::Future<> operator()(Request request) const {
    co_await request.body();
    Answers{body}(request);
  }

  std::string_view body;
};

struct ServesFiles : gyre::http::StaticFiles {
  explicit ServesFiles(std::string_view folder) : StaticFiles(gyre::http::static_files(folder)) {}
};

template <class Handler>
class Serving : public gyre::Verticle {
 public:
  Serving(std::string_view body, std::atomic<int>* port) : body_(body), port_(port) {}

  gyre::Future<> start() override {
    *port_ = (co_await gyre::http::serve(context(), {.port = 0}, Handler{body_})).port();
  }

 private:
  std::string_view body_;
  std::atomic<int>* port_;
};

struct Setup {
  Waiting waiting = Waiting::adaptive;
  bool worker = false;
  /// What the handler is made from.
  std::string (*content)(const Traffic&) = body_for;
};

template <class Handler>
Server gyre_server(Setup setup = {}) {
  return [setup](const Traffic& traffic, const Listening& listening) {
    const std::string body = setup.content(traffic);
    const auto loops = static_cast<int>(traffic.loops);
    std::atomic<int> port = 0;
    gyre::Runtime runtime{{.loops = loops, .waiting = setup.waiting}};
    runtime
        .deploy<Serving<Handler>>({.instances = loops, .worker = setup.worker}, std::string_view(body), &port)
        .get();
    listening(static_cast<std::uint16_t>(port));
    runtime.run_until_signal();
  };
}

using enum HttpRows;

const HttpContender by_default{
    "gyre", gyre_server<Answers>(), {rates, waiting, connections, memory, bodies, loops}};
const HttpContender reading{"gyre", gyre_server<ReadsThenAnswers>(), {uploads}};
const HttpContender from_folder{"gyre", gyre_server<ServesFiles>({.content = folder_for}), {files}};
const HttpContender sleeping{
    "gyre_block", gyre_server<Answers>({.waiting = Waiting::block}), {rates, waiting, loops}};
const HttpContender spinning{"gyre_spin", gyre_server<Answers>({.waiting = Waiting::spin}), {waiting}};
const HttpContender in_coroutine{"gyre_coroutine", gyre_server<AnswersInCoroutine>(), {rates}};
const HttpContender on_worker{"gyre_worker", gyre_server<Answers>({.worker = true}), {rates}};

}  // namespace
}  // namespace bench
