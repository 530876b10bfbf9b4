// A JSON API for notes. Two verticles serve HTTP, each on its own loop, and their routes ask a third over the
// bus. That one alone touches the notes, so nothing needs a lock.

#include "command_line.hpp"

#include <gyre/gyre.hpp>
#include <gyre/http.hpp>

#include <map>

using gyre::Future;
using gyre::Json;
using gyre::http::Request;

namespace {

struct Note {
  long id = 0;
  std::string text;
};

Json to_json(const Note& note) { return Json::object({{"id", note.id}, {"text", note.text}}); }

const gyre::Address<gyre::Unit, std::vector<Note>> list_notes{"notes.list"};
const gyre::Address<std::string, Note> add_note{"notes.add"};
const gyre::Address<long, Note> find_note{"notes.find"};
const gyre::Address<Note, Note> change_note{"notes.change"};
const gyre::Address<long, void> remove_note{"notes.remove"};

constexpr int no_such_note = 1;

class Storage : public gyre::Verticle {
 public:
  Future<> start() override {
    const gyre::Bus bus = context().bus();
    bus.consumer(list_notes, [this](const auto& message) {
      std::vector<Note> all;
      all.reserve(notes_.size());
      for (const auto& [id, note] : notes_) all.push_back(note);
      message.reply(std::move(all));
    });
    bus.consumer(add_note, [this](const auto& message) {
      const long id = ++last_id_;
      message.reply(notes_[id] = {.id = id, .text = message.body()});
    });
    bus.consumer(find_note, [this](const auto& message) {
      if (const Note* note = find_or_refuse(message.body(), message)) message.reply(*note);
    });
    bus.consumer(change_note, [this](const auto& message) {
      if (Note* note = find_or_refuse(message.body().id, message)) message.reply(*note = message.body());
    });
    bus.consumer(remove_note, [this](const auto& message) {
      if (find_or_refuse(message.body(), message) == nullptr) return;
      notes_.erase(message.body());
      message.reply();
    });
    return {};
  }

 private:
  Note* find_or_refuse(long id, const auto& message) {
    if (const auto found = notes_.find(id); found != notes_.end()) return &found->second;
    message.fail(no_such_note, "no such note");
    return nullptr;
  }

  std::map<long, Note> notes_;
  long last_id_ = 0;
};

/// A body with no text, or an id that is no number, gets its 400 with no code here.
gyre::http::Router note_routes(const gyre::Bus& bus) {
  gyre::http::Router router;
  router.get("/", [bus](Request request) -> Future<> {
    const std::vector<Note> notes = co_await bus.request(list_notes, {});
    Json all = Json::array();
    for (const Note& note : notes) all.push_back(to_json(note));
    request.response().json(all);
  });
  router.post("/", [bus](Request request) -> Future<> {
    const Json body = co_await request.json();
    const Note note = co_await bus.request(add_note, body.at("text").as<std::string>());
    request.response().status(201).header("Location", fmt::format("/notes/{}", note.id)).json(to_json(note));
  });
  router.get("/:id", [bus](Request request) -> Future<> {
    request.response().json(to_json(co_await bus.request(find_note, request.param<long>("id"))));
  });
  router.put("/:id", [bus](Request request) -> Future<> {
    const Json body = co_await request.json();
    Note note{.id = request.param<long>("id"), .text = body.at("text").as<std::string>()};
    request.response().json(to_json(co_await bus.request(change_note, std::move(note))));
  });
  router.del("/:id", [bus](Request request) -> Future<> {
    co_await bus.request(remove_note, request.param<long>("id"));
    request.response().status(204).end();
  });
  router.on_error([](const Request& /*request*/, const gyre::Error& error) {
    if (error.code() == gyre::Errc::refused && error.reason() == no_such_note)
      throw gyre::http::failure(404, "no such note");
    error.raise();
  });
  return router;
}

class Api : public gyre::Verticle {
 public:
  explicit Api(std::atomic<int>* bound_port, int port) : bound_port_(bound_port), port_(port) {}

  Future<> start() override {
    gyre::http::Router router;
    router.use(gyre::http::access_log());
    router.mount("/notes", note_routes(context().bus()));
    router.on_error([](const Request& request, const gyre::Error& error) {
      request.response().json(Json::object({{"error", gyre::http::message_of(error)}}));
    });
    *bound_port_ = (co_await gyre::http::serve(context(), {.port = port_}, router)).port();
  }

 private:
  std::atomic<int>* bound_port_;
  int port_;
};

int run(const sample::Flags& flags) {
  std::atomic<int> port = 0;
  gyre::Runtime runtime{{.loops = 3}};
  runtime.deploy<Storage>().get();
  runtime.deploy<Api>({.instances = 2}, &port, flags.port.value_or(8080)).get();
  gyre::log::info("Open http://127.0.0.1:{}/notes", port.load());
  return runtime.run_until_signal() ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) { return sample::main(argc, argv, run, {sample::port_flag}); }
