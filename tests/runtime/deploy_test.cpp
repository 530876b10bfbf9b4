#include <tests/support/support.hpp>

#include <set>

using namespace std::chrono_literals;
using namespace support;
using gyre::Errc;
using gyre::Future;
using gyre::Verticle;

namespace {

/// Notes each step of its life.
class Named : public Verticle {
 public:
  Named(Journal& journal, std::string name, Scripted::Step on_start = {})
      : journal_(journal), name_(std::move(name)), on_start_(std::move(on_start)) {}
  ~Named() override {
    journal_.add(name_ + (has_started_ && !context().is_current() ? " destroyed elsewhere" : " destroyed"));
  }

  Future<> start() override {
    has_started_ = true;
    if (on_start_) co_await on_start_(*this);
    journal_.add(name_ + " started");
  }

  Future<> stop() override {
    co_await context().sleep(1ms);
    journal_.add(name_ + " stopped");
  }

 private:
  Journal& journal_;
  std::string name_;
  Scripted::Step on_start_;
  bool has_started_ = false;
};

struct Empty : Verticle {};

struct WithRuntime {
  Journal journal;
  gyre::Runtime runtime{{.loops = 3}};
};

}  // namespace

TEST_CASE_FIXTURE(WithRuntime, "a verticle can be deployed by type, factory, instance and name") {
  runtime.register_verticle("named", [&] { return std::make_unique<Named>(journal, "name"); });
  runtime.register_verticle<Empty>("empty");
  const std::set<std::string> ids{
      runtime.deploy<Named>({}, journal, "type").get(),
      runtime.deploy([&] { return std::make_unique<Named>(journal, "factory"); }).get(),
      runtime.deploy(std::make_unique<Named>(journal, "instance")).get(),
      runtime.deploy("named").get(),
      runtime.deploy("empty", {.instances = 2, .worker = true}).get(),
  };
  CHECK(ids.size() == 5);
  CHECK(journal.lines() == Lines{"type started", "factory started", "instance started", "name started"});

  const std::vector<gyre::DeploymentInfo> listed = runtime.deployments();
  REQUIRE(listed.size() == 5);
  CHECK(contains(listed[0].name, "Named"));
  CHECK((listed[4].name == "empty" && listed[4].instances == 2 && listed[4].worker));
  runtime.undeploy(listed[4].id).get();
  CHECK(runtime.deployments().size() == 4);
}

TEST_CASE_FIXTURE(WithRuntime,
                  "each instance gets the arguments whole, and a move-only one suits a single instance") {
  runtime.deploy<Named>({.instances = 3}, journal, std::string(40, 'n')).get();
  CHECK(journal.count(std::string(40, 'n') + " started") == 3);
  struct Owner : Verticle {
    explicit Owner(std::unique_ptr<int> /*owned*/) {}
  };
  CHECK(runtime.deploy<Owner>({}, std::make_unique<int>()).result().get());
  CHECK(contains(failure_of(runtime.deploy<Owner>({.instances = 2}, std::make_unique<int>())).what(),
                 "move-only"));
}

TEST_CASE_FIXTURE(WithRuntime, "instances go round the loops or to a chosen one, each with its own context") {
  std::mutex mutex;
  std::vector<gyre::Context> contexts;
  const auto note = [&](Verticle& self) -> Future<> {
    const std::scoped_lock lock(mutex);
    journal.add(std::string(gyre::thread_name()) + " of " + self.deployment_id());
    if (!std::ranges::contains(contexts, self.context())) contexts.push_back(self.context());
    return {};
  };
  const std::string spread = runtime.deploy<Scripted>({.instances = 4}, note).get();
  const std::string pinned = runtime.deploy<Scripted>({.instances = 2, .loop = 2}, note).get();
  CHECK(journal.count("gyre-loop-0 of " + spread) == 2);
  CHECK(journal.count("gyre-loop-1 of " + spread) == 1);
  CHECK(journal.count("gyre-loop-2 of " + pinned) == 2);
  CHECK(contexts.size() == 6);
  CHECK(runtime.get_or_create_context().loop_index() == 1);  // the futures took no turn
}

TEST_CASE_FIXTURE(WithRuntime,
                  "a verticle reads its config, and a wrong type fails the deployment by its key") {
  const auto read = [&](Verticle& self) -> Future<> {
    journal.add(std::to_string(self.config().value("price", 1)));
    return {};
  };
  runtime.deploy<Scripted>({}, read).get();
  runtime.deploy<Scripted>({.config = gyre::Json::parse(R"({"price":3})")}, read).get();
  CHECK(journal.lines() == Lines{"1", "3"});
  CHECK(contains(
      failure_of(runtime.deploy<Scripted>({.config = gyre::Json::parse(R"({"price":"3"})")}, read)).what(),
      "\"price\""));
}

TEST_CASE_FIXTURE(WithRuntime, "mistakes are clear errors") {
  struct Hasty : Verticle {
    Hasty() { static_cast<void>(config()); }
  };
  const auto message = [](auto future) { return std::string(failure_of(std::move(future)).what()); };
  CHECK(message(runtime.deploy<Empty>({.instances = 0})) == "deploy: instances must be at least 1, not 0");
  CHECK(message(runtime.deploy<Empty>({.loop = 3})) == "deploy: there is no loop 3; the runtime has 3");
  CHECK(message(runtime.deploy("nobody")) == "deploy: no verticle is registered as \"nobody\"");
  CHECK(contains(message(runtime.deploy(std::unique_ptr<Verticle>())), "null"));
  CHECK(contains(message(runtime.deploy(std::make_unique<Empty>(), {.instances = 2})), "one instance"));
  CHECK(contains(message(runtime.deploy<Hasty>()), "start()"));
  const std::string id = runtime.deploy<Empty>().get();
  CHECK(failure_of(runtime.undeploy("0" + id)).code() == Errc::not_found);
  runtime.undeploy(id).get();
  CHECK(message(runtime.undeploy(id)) == "undeploy: there is no deployment \"" + id + "\"");
  runtime.register_verticle<Empty>("taken");
  CHECK_THROWS_WITH(runtime.register_verticle<Empty>("taken"), doctest::Contains("\"taken\""));
  CHECK(runtime.deployments().empty());
}

TEST_CASE_FIXTURE(WithRuntime, "a failed start rolls back the other instances, the children and the timers") {
  std::atomic<int> instances = 0;
  std::atomic<int> timers = 0;
  const auto start = [&](Verticle& self) -> Future<> {
    self.context().set_periodic(1h, [tracked = Tracked(timers)] {});
    if (instances++ > 0) co_return;
    co_await self.runtime().deploy<Named>({}, journal, "child");
    throw std::domain_error("the cause");
  };
  const bool worker = each_context_kind() == ContextKind::worker;
  CHECK_THROWS_WITH_AS(
      runtime.deploy<Named>({.instances = 3, .worker = worker}, journal, "parent", start).get(), "the cause",
      std::domain_error);
  CHECK(journal.count("parent stopped") == 2);
  CHECK(journal.count("parent destroyed") == 3);
  CHECK(journal.count("child stopped") == 1);
  CHECK(journal.count("elsewhere") == 0);
  CHECK(timers == 0);
  CHECK(runtime.deployments().empty());
}

TEST_CASE_FIXTURE(WithRuntime, "a deploy that times out is rolled back") {
  Signal starting;
  Future<std::string> deploying = runtime.deploy<Named>({}, journal, "slow", [&](Verticle& self) {
    starting.set();
    return self.context().sleep(1h);
  });
  starting.wait();
  CHECK(runtime.deployments().empty());
  CHECK(failure_of(deploying.timeout(1ms)).code() == Errc::timeout);
  CHECK(journal.lines() == Lines{"slow destroyed"});
}

TEST_CASE_FIXTURE(WithRuntime, "children end before their parent, newest first") {
  const auto deploy_child = [&](Verticle& self, const char* name, Scripted::Step on_start = {}) {
    return self.runtime().deploy<Named>({}, journal, name, on_start).then([](const std::string&) {});
  };
  const std::string id = runtime
                             .deploy<Named>({}, journal, "parent",
                                            [&](Verticle& self) -> Future<> {
                                              co_await deploy_child(self, "elder", [&](Verticle& elder) {
                                                return deploy_child(elder, "grandchild");
                                              });
                                              co_await deploy_child(self, "younger");
                                            })
                             .get();
  CHECK(runtime.deployments().at(1).parent_id == id);
  runtime.undeploy(id).get();
  CHECK(journal.lines() == Lines{"grandchild started", "elder started", "younger started", "parent started",
                                 "younger stopped", "younger destroyed", "grandchild stopped",
                                 "grandchild destroyed", "elder stopped", "elder destroyed", "parent stopped",
                                 "parent destroyed"});
}

TEST_CASE_FIXTURE(WithRuntime, "a child whose stop fails does not keep its parent from stopping") {
  const std::string id = runtime
                             .deploy<Named>({}, journal, "parent",
                                            [](Verticle& self) -> Future<> {
                                              co_await self.runtime().deploy<Scripted>(
                                                  {}, Scripted::Step(), [](Verticle&) -> Future<> {
                                                    throw std::runtime_error("child");
                                                  });
                                            })
                             .get();
  CHECK_THROWS_WITH(runtime.undeploy(id).get(), "child");
  CHECK(journal.lines() == Lines{"parent started", "parent stopped", "parent destroyed"});
  CHECK(runtime.deployments().empty());
}

TEST_CASE_FIXTURE(WithRuntime, "stop() may undeploy a child, though that has gone by then") {
  std::string child;
  const auto start = [&](Verticle& self) -> Future<> { child = co_await self.runtime().deploy<Empty>(); };
  const auto stop = [&](Verticle& self) { return self.runtime().undeploy(child); };
  CHECK(runtime.undeploy(runtime.deploy<Scripted>({}, start, stop).get()).result().get());
}

TEST_CASE_FIXTURE(WithRuntime, "a verticle that is stopping can have no new children") {
  const std::string id =
      runtime
          .deploy<Scripted>({}, Scripted::Step(),
                            [&](Verticle& self) -> Future<> {
                              journal.add((co_await self.runtime().deploy<Empty>().result()).error().what());
                            })
          .get();
  runtime.undeploy(id).get();
  CHECK(journal.count("is being undeployed") == 1);
}

TEST_CASE_FIXTURE(WithRuntime,
                  "awaiting one's own undeploy, or an ancestor's, starts it and gives cancelled") {
  const gyre::Context parent = deploy_context(runtime, each_context_kind());
  std::optional<gyre::Context> child;
  parent
      .spawn([&] {
        return runtime.deploy<Scripted>({}, [&](Verticle& self) -> Future<> {
          child = self.context();
          return {};
        });
      })
      .get();
  CHECK(failure_of(child->spawn([&] { return runtime.undeploy(parent.deployment_id()); })).code() ==
        Errc::cancelled);
  CHECK(eventually([&] { return runtime.deployments().empty(); }));
  CHECK(parent.has_ended());
}

TEST_CASE_FIXTURE(WithRuntime, "two undeploys at once share the outcome") {
  Signal may_stop;
  const std::string id = runtime
                             .deploy<Scripted>({.worker = true}, Scripted::Step(),
                                               [&](Verticle&) -> Future<> {
                                                 may_stop.wait();
                                                 journal.add("stopped");
                                                 return {};
                                               })
                             .get();
  auto both = gyre::all(runtime.undeploy(id), runtime.undeploy(id));
  runtime.deploy<Empty>().get();  // behind both requests
  may_stop.set();
  CHECK(both.result().get());
  CHECK(journal.lines() == Lines{"stopped"});
}

TEST_CASE_FIXTURE(WithRuntime, "a long line of descendants ends without growing the stack") {
  constexpr int generations = 3000;
  std::atomic<int> born = 0;
  Scripted::Step beget = [&](Verticle& self) -> Future<> {
    if (++born < generations) self.runtime().deploy<Scripted>({}, beget);
    return {};
  };
  const std::string id = runtime.deploy<Scripted>({}, beget).get();
  REQUIRE(eventually([&] { return born == generations; }));
  runtime.undeploy(id).get();
  CHECK(runtime.deployments().empty());
}

TEST_CASE("a deploy succeeds though its start closes the runtime") {
  for (int round = 0; round < 20; ++round) {
    gyre::Runtime runtime{{.loops = 1}};
    const auto start = [](Verticle& self) -> Future<> {
      self.runtime().close();
      return {};
    };
    REQUIRE(runtime.deploy<Scripted>({}, start).result().get());
  }
}
