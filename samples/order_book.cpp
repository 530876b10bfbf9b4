// An application put together over the bus. A feed on a plain thread sends orders to a matching verticle,
// which owns the book and so needs no lock. Trades go to a worker, which may block as it writes the journal,
// and a snapshot is published to several subscribers. At the end it prints the latency from feed to match.

#include "command_line.hpp"

#include <gyre/gyre.hpp>

#include <deque>
#include <map>
#include <random>
#include <thread>

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

namespace {

struct Order {
  bool buys;
  int price;
  int quantity;
  Clock::time_point sent;
};

struct Trade {
  int price;
  int quantity;
};

struct Snapshot {
  std::optional<int> best_bid;
  std::optional<int> best_ask;
  long trades;
};

struct Summary {
  long trades;
  std::vector<Clock::duration> latencies;
};

const gyre::Address<Order> orders{"orders"};
const gyre::Address<Trade> trades{"trades"};
const gyre::Address<Snapshot> snapshots{"snapshots"};
const gyre::Address<gyre::Unit, Summary> summary{"summary"};

class Matcher : public gyre::Verticle {
 public:
  explicit Matcher(gyre::Duration snapshot_period) : snapshot_period_(snapshot_period) {}

  gyre::Future<> start() override {
    const gyre::Bus& bus = context().bus();
    bus.consumer(orders, [this](const gyre::Message<Order>& message) { match(message.body()); });
    bus.consumer(summary, [this](const gyre::Message<gyre::Unit, Summary>& message) {
      publish_snapshot();
      message.reply({.trades = trades_, .latencies = std::move(latencies_)});
    });
    context().set_periodic(snapshot_period_, [this] { publish_snapshot(); });
    return {};
  }

 private:
  /// The quantities that rest at each price, oldest first. Bids are kept negated, so the best is always
  /// first.
  using Side = std::map<int, std::deque<int>>;

  void match(Order order) {
    const int sign = order.buys ? 1 : -1;
    Side& opposite = order.buys ? asks_ : bids_;
    while (order.quantity > 0 && !opposite.empty() && opposite.begin()->first <= sign * order.price) {
      auto& [key, resting] = *opposite.begin();
      const int quantity = std::min(order.quantity, resting.front());
      context().bus().send(trades, {.price = sign * key, .quantity = quantity});
      ++trades_;
      order.quantity -= quantity;
      resting.front() -= quantity;
      if (resting.front() == 0) resting.pop_front();
      if (resting.empty()) opposite.erase(opposite.begin());
    }
    if (order.quantity > 0) (order.buys ? bids_ : asks_)[-sign * order.price].push_back(order.quantity);
    latencies_.push_back(Clock::now() - order.sent);
  }

  void publish_snapshot() {
    const auto best = [](const Side& side) {
      return side.empty() ? std::nullopt : std::optional(std::abs(side.begin()->first));
    };
    context().bus().publish(snapshots, {.best_bid = best(bids_), .best_ask = best(asks_), .trades = trades_});
  }

  gyre::Duration snapshot_period_;
  Side bids_;
  Side asks_;
  long trades_ = 0;
  std::vector<Clock::duration> latencies_;
};

class Journal : public gyre::Verticle {
 public:
  gyre::Future<> start() override {
    file_.reset(std::tmpfile());
    if (!file_) throw gyre::Error::from_errno(errno, "open the journal");
    context().bus().consumer(trades, [this](const gyre::Message<Trade>& message) {
      fmt::print(file_.get(), "{} at {}\n", message.body().quantity, message.body().price);
      ++written_;
    });
    return {};
  }

  /// Its mailbox has been drained by now.
  gyre::Future<> stop() override {
    if (std::fflush(file_.get()) != 0) throw gyre::Error::from_errno(errno, "write the journal");
    gyre::log::info("Journal: {} trades", written_);
    return {};
  }

 private:
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{nullptr, std::fclose};
  long written_ = 0;
};

class Subscriber : public gyre::Verticle {
 public:
  gyre::Future<> start() override {
    context().bus().consumer(snapshots, [](const gyre::Message<Snapshot>& message) {
      const Snapshot& book = message.body();
      gyre::log::info("Snapshot: {} trades, bid {}, ask {}", book.trades, book.best_bid.value_or(0),
                      book.best_ask.value_or(0));
    });
    return {};
  }
};

void feed(const gyre::Bus& bus, int count, gyre::Duration gap) {
  std::minstd_rand random;
  const auto between = [&](int least, int most) {
    return std::uniform_int_distribution(least, most)(random);
  };
  Clock::time_point due = Clock::now();
  for (int n = 0; n < count; ++n) {
    due += gap;
    while (Clock::now() < due) std::this_thread::yield();  // a sleep cannot be this short
    const Order order{.buys = between(0, 1) == 0,
                      .price = between(95, 105),
                      .quantity = between(1, 100),
                      .sent = Clock::now()};
    bus.send(orders, order).get();  // it waits only if the matcher has fallen behind
  }
}

int run(const sample::Flags& flags) {
  constexpr int order_count = 100'000;
  gyre::Runtime runtime{{.loops = 4}};
  // They close newest first, so each verticle outlasts those that send to it.
  runtime.deploy<Subscriber>({.instances = 3}).get();
  runtime.deploy<Journal>({.worker = true, .loop = 0}).get();
  runtime.deploy<Matcher>({}, flags.scaled(1s)).get();

  feed(runtime.bus(), order_count, flags.scaled(30us));

  Summary result = runtime.bus().request(summary, {}).get();
  runtime.close().get();
  std::ranges::sort(result.latencies);
  const auto percentile = [&](double share) {
    const auto rank = static_cast<std::size_t>(share * static_cast<double>(result.latencies.size() - 1));
    return std::chrono::duration<double, std::micro>(result.latencies[rank]).count();
  };
  gyre::log::info("Matched {} orders into {} trades", result.latencies.size(), result.trades);
  gyre::log::info("Latency from feed to match: p50 {:.1f} µs, p99 {:.1f} µs, p99.9 {:.1f} µs",
                  percentile(0.5), percentile(0.99), percentile(0.999));
  return 0;
}

}  // namespace

int main(int argc, char** argv) { return sample::main(argc, argv, run); }
