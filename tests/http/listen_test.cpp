// Addresses, and who may share a port.

#include <tests/http/site.hpp>

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include <map>
#include <set>

using namespace support;
using gyre::http::Request;
using gyre::http::Server;
using gyre::http::ServerOptions;

namespace {

gyre::Future<Server> serve_text(const gyre::Context& context, ServerOptions options, std::string text = {}) {
  return gyre::http::serve(context, std::move(options), [text = std::move(text)](const Request& request) {
    request.response().end(text);
  });
}

/// Deploys instances that each start `servers` servers, which answer with the instance's number.
gyre::Future<std::string> deploy_servers(gyre::Runtime& runtime, gyre::DeployOptions deployment,
                                         const ServerOptions& options, Journal& ports, int servers = 1) {
  const auto instances = std::make_shared<std::atomic<int>>(0);
  return runtime.deploy<Scripted>(
      std::move(deployment), Scripted::Step([=, &ports](gyre::Verticle& self) -> gyre::Future<> {
        const std::string number = std::to_string((*instances)++);
        for (int index = 0; index < servers; ++index) {
          const Server server = co_await serve_text(self.context(), options, number);
          ports.add(std::to_string(server.port()));
        }
      }));
}

/// How many of `clients` new clients got each answer.
std::map<std::string, int> tally(int port, int clients) {
  std::vector<Client> connected;
  connected.reserve(static_cast<std::size_t>(clients));
  for (int index = 0; index < clients; ++index) connected.emplace_back(port);
  std::map<std::string, int> answers;
  for (Client& client : connected) ++answers[client.ask(get("/")).body];
  return answers;
}

std::set<int> descriptor_numbers() {
  std::set<int> numbers;
  for (int number = 0; number < 1024; ++number) {
    if (::fcntl(number, F_GETFD) != -1) numbers.insert(number);
  }
  return numbers;
}

bool child_inherits(int number) {
  std::string shell = "/bin/sh";
  std::string flag = "-c";
  std::string script = "test -e /dev/fd/" + std::to_string(number);
  const std::array<char*, 4> arguments{shell.data(), flag.data(), script.data(), nullptr};
  pid_t child = 0;
  REQUIRE(::posix_spawn(&child, shell.c_str(), nullptr, nullptr, arguments.data(), &arguments.back()) == 0);
  int status = 0;
  REQUIRE(::waitpid(child, &status, 0) == child);
  return status == 0;
}

}  // namespace

TEST_CASE("a taken port fails the deployment with the cause") {
  const Site first(ContextKind::loop, {.listen = {.shared = true}});
  const int port = first.server.port();
  Journal ports;
  gyre::Runtime second(patient_runtime());
  const bool worker = each_context_kind() == ContextKind::worker;
  const gyre::Error error = failure_of(deploy_servers(second, {.instances = 2, .worker = worker},
                                                      {.port = port, .listen = {.shared = true}}, ports));
  CHECK(error.what() == "listen 127.0.0.1:" + std::to_string(port) + ": Address already in use");
  CHECK(error.code() == std::errc::address_in_use);
  CHECK(second.deployments().empty());
  CHECK(first.connect().ask(get("/")).status == 200);
}

TEST_CASE("options that make no sense fail the start") {
  const Site site(ContextKind::loop);
  const std::chrono::seconds none(0);
  for (const ServerOptions& options : std::vector<ServerOptions>{{.port = -1},
                                                                 {.port = 65'536},
                                                                 {.host = ""},
                                                                 {.max_request_line = 0},
                                                                 {.max_head = 0},
                                                                 {.head_timeout = none},
                                                                 {.idle_timeout = none},
                                                                 {.stall_timeout = none}}) {
    CHECK(failure_of(serve_text(site.context, options)).code() == gyre::Errc::invalid_argument);
  }
}

TEST_CASE("four instances share port 0, and get two of eight clients each") {
  Journal ports;
  gyre::RuntimeOptions options = patient_runtime();
  options.loops = 2;
  gyre::Runtime runtime(options);
  const bool worker = each_context_kind() == ContextKind::worker;
  const std::string id = deploy_servers(runtime, {.instances = 4, .worker = worker}, {}, ports).get();
  const std::string port = ports.lines().front();
  CHECK(ports.lines() == Lines(4, port));
  CHECK((tally(std::stoi(port), 8) == std::map<std::string, int>{{"0", 2}, {"1", 2}, {"2", 2}, {"3", 2}}));
  runtime.undeploy(id).get();
  CHECK_FALSE(listens_on(std::stoi(port)));
}

TEST_CASE("each server of an instance on port 0 has a port of its own") {
  Journal ports;
  gyre::Runtime runtime(patient_runtime());
  deploy_servers(runtime, {.instances = 3}, {}, ports, 2).get();
  const Lines all = ports.lines();
  const std::set<std::string> distinct(all.begin(), all.end());
  CHECK(distinct.size() == 2);
  for (const std::string& port : distinct) CHECK(tally(std::stoi(port), 3).size() == 3);
}

TEST_CASE("other deployments share a port only if both ask to") {
  for (const bool first_asks : {false, true}) {
    for (const bool second_asks : {false, true}) {
      Site site(ContextKind::loop, {.listen = {.shared = first_asks}});
      const gyre::Context other = deploy_context(site.runtime, ContextKind::loop);
      const auto second =
          serve_text(other, {.port = site.server.port(), .listen = {.shared = second_asks}}).result().get();
      CHECK(static_cast<bool>(second) == (first_asks && second_asks));
      CHECK(serve_text(other, {.listen = {.shared = second_asks}}).get().port() != site.server.port());
    }
  }
}

TEST_CASE("one context cannot listen twice on a port") {
  const Site site(ContextKind::loop, {.listen = {.shared = true}});
  CHECK(
      failure_of(serve_text(site.context, {.port = site.server.port(), .listen = {.shared = true}})).code() ==
      std::errc::address_in_use);
}

TEST_CASE("a shared port outlives the deployment that opened it") {
  Site site(each_context_kind(), {.listen = {.shared = true}});
  const int port = site.server.port();
  serve_text(deploy_context(site.runtime, ContextKind::loop), {.port = port, .listen = {.shared = true}},
             "new")
      .get();
  CHECK((tally(port, 4) == std::map<std::string, int>{{"/", 2}, {"new", 2}}));
  site.runtime.undeploy(site.context.deployment_id()).get();
  CHECK((tally(port, 4) == std::map<std::string, int>{{"new", 4}}));
}

TEST_CASE("a server may start on a port that the last one is just leaving") {
  Site site(ContextKind::loop);
  const int port = site.server.port();
  const auto replace = [&] {
    site.server.close();
    return serve_text(site.context, {.port = port}, "new");
  };
  site.context.spawn(replace).get();
  site.settle();
  CHECK(Client(port).ask(get("/")).body == "new");
}

TEST_CASE("clients that reset before they are accepted do not stop the listener") {
  Signal go_on;
  const Site site(ContextKind::loop);
  site.context.run_on_context([&] { go_on.wait(); });
  for (int index = 0; index < 40; ++index) site.connect().reset();
  go_on.set();
  CHECK(site.connect().ask(get("/")).status == 200);
}

TEST_CASE("localhost is resolved") {
  const Site site(each_context_kind(), {.host = "localhost"});
  CHECK(site.server.address().host() == "127.0.0.1");
  CHECK(site.connect().ask(get("/")).status == 200);
}

TEST_CASE("a server listens on IPv6" * doctest::skip(!has_ipv6())) {
  Site site(ContextKind::loop, {.host = "::1"});
  CHECK(site.server.address().to_string() == "[::1]:" + std::to_string(site.server.port()));
  Client client(site.server.port(), Client::Family::ipv6);
  client.send(get("/hold"));
  const gyre::net::SocketAddress peer = site.held().remote_address();
  CHECK(peer.is_ipv6());
  CHECK(peer.host() == "::1");
  CHECK(peer.port() == client.local_port());
}

TEST_CASE("a child process holds none of the runtime's descriptors") {
  const std::set<int> before = descriptor_numbers();
  const Site site(ContextKind::loop);
  Client client = site.connect();
  CHECK(client.ask(get("/")).status == 200);
  const std::set<int> after = descriptor_numbers();
  CHECK(after.size() >= before.size() + 4);  // a poller, the listener and both ends, at least
  for (const int number : after) {
    if (!before.contains(number)) CHECK_FALSE(child_inherits(number));
  }
  const gyre::detail::Descriptor inheritable(::open("/dev/null", O_RDONLY));
  CHECK(child_inherits(inheritable.get()));
}
