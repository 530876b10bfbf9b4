#include <tests/support/support.hpp>

#include <array>
#include <random>

using namespace std::chrono_literals;
using namespace support;
using gyre::Future;

namespace {

using Id = std::size_t;

constexpr std::size_t senders = 4;
constexpr std::size_t each = 15'000;
const gyre::Address<Id, Id> work{"work"};

struct Fate {
  std::atomic<int> delivered, dead, refused, replied;
};

enum class Style : std::uint8_t { waits, pauses, unregisters, plain };

class Stress {
 public:
  explicit Stress(unsigned seed) : seed_(seed) {
    runtime_.bus().on_dead_letter(
        [this](const gyre::DeadLetter& letter) { ++fates_[*letter.body<Id>()].dead; });
  }

  void run() {
    std::vector<std::thread> threads;
    threads.reserve(senders);
    for (std::size_t sender = 0; sender < senders; ++sender)
      threads.emplace_back(&Stress::send_all, this, sender);
    come_and_go();
    for (std::thread& thread : threads) thread.join();
    runtime_.close().get();
  }

  void check() {
    int delivered = 0;
    for (const Fate& fate : fates_) {
      REQUIRE(fate.delivered + fate.dead + fate.refused == 1);
      REQUIRE(fate.replied <= fate.delivered);
      delivered += fate.delivered;
    }
    CHECK(delivered > 0);
    CHECK(out_of_order_ == 0);
    CHECK(log_.count("ERROR") == 0);
  }

 private:
  void send_all(std::size_t sender) {
    const gyre::Bus& bus = runtime_.bus();
    std::mt19937 random(seed_ * 100 + static_cast<unsigned>(sender));
    std::vector<std::pair<Id, Future<Id>>> requests;
    for (Id id = sender * each; id < (sender + 1) * each; ++id) {
      if (random() % 4 == 0) {
        requests.emplace_back(id, bus.request(work, id, {.timeout = 1h}));
      } else if (const gyre::Result<> sent = bus.send(work, id, {.timeout = 1h}).result().get();
                 !sent && sent.error().code() != gyre::Errc::closed) {  // with `closed` it is a dead letter
        ++fates_[id].refused;
      }
      if (random() % 64 == 0) std::this_thread::sleep_for(200us);
    }
    for (auto& [id, request] : requests) {
      ++(request.result().get().value_or(SIZE_MAX) == id ? fates_[id].replied : fates_[id].refused);
    }
    ++senders_done_;
  }

  void come_and_go() {
    std::mt19937 random(seed_);
    std::vector<std::string> deployed;
    while (senders_done_ < senders) {
      if (deployed.size() > random() % 4) {
        std::swap(deployed[random() % deployed.size()], deployed.back());
        runtime_.undeploy(deployed.back()).get();
        deployed.pop_back();
      } else {
        const auto start = [this,
                            style = static_cast<Style>(random() % 4)](gyre::Verticle& self) -> Future<> {
          consume(self.context(), style);
          return {};
        };
        deployed.push_back(runtime_.deploy<Scripted>({.worker = random() % 3 == 0}, start).get());
      }
    }
  }

  void consume(const gyre::Context& context, Style style) {
    auto handle = [this, context, style,
                   next = std::array<Id, senders>{}](const gyre::Message<Id, Id>& message) mutable {
      const Id id = message.body();
      if (std::exchange(next[id / each], id + 1) > id) ++out_of_order_;
      ++fates_[id].delivered;
      message.reply(id);
      return style == Style::waits ? context.sleep(0s) : Future<>();
    };
    const gyre::Consumer consumer = context.bus().consumer(work, handle, {.mark = 16, .limit = 24});
    if (style == Style::pauses) context.set_timer(100us, [consumer] { consumer.pause(); });
    if (style == Style::unregisters) context.set_timer(100us, [consumer] { consumer.unregister(); });
  }

  unsigned seed_;
  std::vector<Fate> fates_{senders * each};
  std::atomic<int> out_of_order_ = 0;
  std::atomic<std::size_t> senders_done_ = 0;
  CapturedLog log_;
  gyre::Runtime runtime_{{.loops = 3, .workers = 2}};
};

}  // namespace

TEST_CASE("while consumers come and go, every message is delivered once or reported as failed") {
  for (unsigned seed = 1; seed <= 3; ++seed) {
    CAPTURE(seed);
    Stress stress(seed);
    stress.run();
    stress.check();
  }
}
