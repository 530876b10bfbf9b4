// The soak's judge. The clients run in laps. After each they pause with the crowd still connected, and the
// two processes must come to rest in exactly the state that they had before. So no verdict depends on speed.

#include <runtime/os/descriptor.hpp>
#include <tests/stress/environment.hpp>
#include <tests/stress/soak_clients.hpp>
#include <tests/support/certificates.hpp>
#include <tests/support/support.hpp>
#include <tests/support/traffic.hpp>

#include <dlfcn.h>
#include <malloc.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <span>

namespace soak {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr std::size_t least_laps = 6;
constexpr auto longest_lap = 10s;
constexpr std::uint64_t requests_to_fill_caches = 200'000;
constexpr double mebibyte = 1024 * 1024;

std::atomic<std::uint64_t> complaints = 0;

/// A sanitizer's function, if there is one in the program.
template <class F>
F* from_sanitizer(const char* name) {
  return reinterpret_cast<F*>(::dlsym(RTLD_DEFAULT, name));
}

std::uint64_t heap_in_use() {
  if (auto* allocated = from_sanitizer<std::size_t()>("__sanitizer_get_current_allocated_bytes"))
    return allocated();
#if __GLIBC_PREREQ(2, 33)
  const auto heap = ::mallinfo2();
#else
  const auto heap = ::mallinfo();
#endif
  return static_cast<std::uint64_t>(heap.uordblks) + static_cast<std::uint64_t>(heap.hblkhd);
}

void raise_descriptor_limit(std::uint64_t connections) {
  const std::uint64_t needed = connections + 500;
  rlimit descriptors{};
  ::getrlimit(RLIMIT_NOFILE, &descriptors);
  descriptors.rlim_cur = std::max<rlim_t>(descriptors.rlim_cur, needed);
  if (descriptors.rlim_max >= needed && ::setrlimit(RLIMIT_NOFILE, &descriptors) == 0) return;
  throw std::runtime_error(
      fmt::format("{} connections need {} descriptors, and the hard limit is {}. Raise `ulimit -Hn`, or "
                  "lower GYRE_SOAK_CONNECTIONS",
                  connections, needed, descriptors.rlim_max));
}

/// The servers' process. Make it before any thread. It ends with this one, however that ends.
class Servers {
 public:
  Servers(const gyre::net::ServerTls& tls, const std::string& folder) {
    std::array<int, 2> ends{};
    REQUIRE(::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) == 0);
    control_ = gyre::detail::Descriptor(ends[0]);
    const gyre::detail::Descriptor theirs(ends[1]);
    const timeval patience{.tv_sec = 3 * limit.count(), .tv_usec = 0};
    ::setsockopt(control_.get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    std::fflush(nullptr);
    id_ = ::fork();
    REQUIRE(id_ >= 0);
    if (id_ > 0) return;
    control_ = {};
    ::_exit(run_as_child(theirs.get(), tls, folder));  // the folders are the parent's to remove
  }

  Servers(const Servers&) = delete;
  Servers& operator=(const Servers&) = delete;

  ~Servers() {
    if (id_ <= 0) return;
    ::kill(id_, SIGKILL);
    ::waitpid(id_, nullptr, 0);
  }

  Census tell(Command command) {
    ::send(control_.get(), &command, sizeof command, MSG_NOSIGNAL);
    Census census;
    ssize_t size = 0;
    do {
      size = ::recv(control_.get(), &census, sizeof census, 0);
    } while (size < 0 && errno == EINTR);
    if (size != sizeof census) throw std::runtime_error("the servers' process has ended or hangs");
    return census;
  }

  /// As `waitpid` gives it.
  int wait_for_status() {
    int status = -1;
    ::waitpid(std::exchange(id_, 0), &status, 0);
    return status;
  }

 private:
  static int run_as_child(int control, const gyre::net::ServerTls& tls, const std::string& folder) {
    try {
      serve(control, tls, folder);
    } catch (const std::exception& error) {
      gyre::log::error("The servers failed: {}", error.what());
      return 1;
    }
    if (auto* check_for_leaks = from_sanitizer<void()>("__lsan_do_leak_check")) check_for_leaks();
    return 0;
  }

  gyre::detail::Descriptor control_;
  pid_t id_ = 0;
};

std::uint64_t total(const Tallies& tallies) {
  std::uint64_t sum = 0;
  for (const Tally& tally : tallies) sum += tally.count;
  return sum;
}

/// Empty if it has just these connections, each with its descriptor and its deadline, beside what it had when
/// `empty`.
std::string excess(const char* who, const Usage& now, const Usage& empty, std::uint64_t connections) {
  if (now.connections == connections && now.descriptors <= empty.descriptors + connections &&
      now.timers <= connections)
    return {};
  return fmt::format(
      "the {} have {} connections, {} descriptors and {} timers, where {}, {} and {} are right", who,
      now.connections, now.descriptors, now.timers, connections, empty.descriptors + connections,
      connections);
}

/// Empty if every request is accounted for.
std::string discrepancy(const Books& books, const Census& servers) {
  const Tallies sent = books.sent.tallies();
  const Tallies completed = books.completed.tallies();
  const Tallies turned_away = books.turned_away.tallies();
  for (std::size_t kind = 0; kind < kind_names.size(); ++kind) {
    const Tally& handled = servers.handled[kind];
    const bool agree = static_cast<Kind>(kind) == Kind::abandoned ? handled.count <= sent[kind].count
                                                                  : handled == completed[kind];
    if (agree && sent[kind].count == completed[kind].count + turned_away[kind].count &&
        servers.notes_arrived[kind] == handled)
      continue;
    return fmt::format(
        "of {} {} requests, {} were completed, {} turned away, {} handled and {} noted on the bus",
        sent[kind].count, kind_names[kind], completed[kind].count, turned_away[kind].count, handled.count,
        servers.notes_arrived[kind].count);
  }
  return servers.running_handlers == 0
             ? ""
             : fmt::format("{} handlers are still running", servers.running_handlers);
}

/// How far the last third of the laps stays above all of the first third. Caches fill and drain, but only a
/// leak lifts the lowest of the one above the highest of the other.
double growth(std::span<const Usage> laps, std::uint64_t Usage::* figure) {
  const std::size_t third = laps.size() / 3;
  const Usage early = std::ranges::max(laps.first(third), {}, figure);
  const Usage late = std::ranges::min(laps.last(third), {}, figure);
  return (static_cast<double>(late.*figure) - static_cast<double>(early.*figure)) / mebibyte;
}

/// Until the first third has had the requests that it takes to fill the block caches, their size is let pass
/// too.
void judge_memory(const char* who, std::span<const Usage> laps, std::uint64_t requests_in_first_third) {
  const bool is_warm = requests_in_first_third >= requests_to_fill_caches;
  const double allowed = is_warm || GYRE_ADDRESS_SANITIZER != 0 ? 2 : 32;  // ASan turns the caches off
  const double heap = growth(laps, &Usage::heap);
  const double resident = growth(laps, &Usage::resident);
  fmt::print("Growth of the {}: {:+.2f} MiB of heap, where {} fails, and {:+.2f} MiB resident\n", who, heap,
             allowed, resident);
  CHECK(heap < allowed);
  // A sanitizer keeps what has been freed, or its history.
  if (is_warm && GYRE_ADDRESS_SANITIZER + GYRE_THREAD_SANITIZER == 0) CHECK(resident < 16);
}

class Soak {
 public:
  Soak(const gyre::net::ServerTls& server_tls, const gyre::net::ClientTls& client_tls,
       const std::string& folder)
      : servers_(server_tls, folder),
        runtime_(runtime_options()),
        empty_servers_(servers_.tell(Command::census)) {
    clients_ = Clients::make(runtime_, books_, empty_servers_.ports, client_tls);
    empty_clients_ = measure(runtime_);
  }

  Soak(const Soak&) = delete;
  Soak& operator=(const Soak&) = delete;

  /// The clients stop before the servers' ports are free.
  ~Soak() { static_cast<void>(runtime_.close().result().get()); }

  void run(std::chrono::seconds duration, std::uint64_t connections) {
    fmt::print("Opening {} connections for a soak of {} s\n", connections, duration.count());
    std::fflush(stdout);
    finish(gyre::all(clients_->gather(connections)));
    const auto lap = std::min<Clock::duration>(Clock::duration(duration) / least_laps, longest_lap);
    const Clock::time_point start = Clock::now();
    while (server_laps_.size() < least_laps || Clock::now() < start + duration) {
      run_lap(Clock::now() + lap);
      server_laps_.push_back(wait_for_rest(connections).usage);
      client_laps_.push_back(measure(runtime_));
      requests_by_lap_.push_back(total(books_.sent.tallies()));
      print_progress(Clock::now() - start);
    }

    gyre::Future<> farewell = gyre::all(clients_->await_farewell());
    const Census last = servers_.tell(Command::close);
    finish(std::move(farewell));
    print_account(last);
    CHECK(discrepancy(books_, last) == "");
    CHECK(excess("servers", last.usage, empty_servers_.usage, 0) == "");
    CHECK(last.usage.complaints + complaints == 0);
    CHECK(servers_.wait_for_status() == 0);
    const std::uint64_t early_requests = requests_by_lap_[requests_by_lap_.size() / 3 - 1];
    judge_memory("servers", server_laps_, early_requests);
    judge_memory("clients", client_laps_, early_requests);
  }

 private:
  void run_lap(Clock::time_point end) {
    books_.is_pausing = false;
    gyre::Future<> work = gyre::all(clients_->run());
    do {
      std::this_thread::sleep_for(50ms);
      ++books_.redeploys_begun;
      servers_.tell(Command::redeploy);
      ++books_.redeploys_ended;
    } while (Clock::now() < end && !work.is_ready());
    books_.is_pausing = true;
    finish(std::move(work));
  }

  /// It may take any time, for as long as requests are being made.
  void finish(gyre::Future<> work) const {
    std::uint64_t sent = 0;
    for (Clock::time_point moved = Clock::now(); !work.is_ready(); std::this_thread::sleep_for(2ms)) {
      const std::uint64_t sent_now = total(books_.sent.tallies());
      if (std::exchange(sent, sent_now) != sent_now) moved = Clock::now();
      if (Clock::now() > moved + 2 * limit)
        throw std::runtime_error("the clients hang, and so do their timeouts");
    }
    work.get();
  }

  /// What the visitors have left behind takes a moment to close.
  Census wait_for_rest(std::uint64_t connections) {
    const Clock::time_point deadline = Clock::now() + limit;
    for (;; std::this_thread::sleep_for(10ms)) {
      const Census census = servers_.tell(Command::census);
      if (census.usage.complaints + complaints > 0)
        throw std::runtime_error("the log has a warning or an error");
      std::string wrong = discrepancy(books_, census);
      if (wrong.empty()) wrong = excess("servers", census.usage, empty_servers_.usage, connections);
      if (wrong.empty()) wrong = excess("clients", measure(runtime_), empty_clients_, connections);
      if (wrong.empty()) return census;
      if (Clock::now() > deadline) throw std::runtime_error(wrong);
    }
  }

  void print_progress(Clock::duration elapsed) const {
    const auto describe = [](const Usage& usage) {
      return fmt::format("{} descriptors, {:.1f} MiB heap, {:.1f} MiB resident", usage.descriptors,
                         static_cast<double>(usage.heap) / mebibyte,
                         static_cast<double>(usage.resident) / mebibyte);
    };
    fmt::print("{:5} s {:10} requests {:6} redeployments | servers: {} | clients: {}\n", elapsed / 1s,
               requests_by_lap_.back(), books_.redeploys_ended.load(), describe(server_laps_.back()),
               describe(client_laps_.back()));
    std::fflush(stdout);
  }

  void print_account(const Census& servers) const {
    const std::array columns{books_.sent.tallies(), books_.completed.tallies(), books_.turned_away.tallies(),
                             servers.handled};
    constexpr std::string_view row = "{:12} {:>12} {:>12} {:>12} {:>12}\n";
    fmt::print(row, "Requests", "sent", "completed", "turned away", "handled");
    for (std::size_t kind = 0; kind < kind_names.size(); ++kind) {
      fmt::print(row, kind_names[kind], columns[0][kind].count, columns[1][kind].count,
                 columns[2][kind].count, columns[3][kind].count);
    }
    fmt::print(row, "all", total(columns[0]), total(columns[1]), total(columns[2]), total(columns[3]));
  }

  Servers servers_;
  Books books_;
  std::unique_ptr<Clients> clients_;
  gyre::Runtime runtime_;
  Census empty_servers_;
  Usage empty_clients_;
  std::vector<Usage> server_laps_;
  std::vector<Usage> client_laps_;
  std::vector<std::uint64_t> requests_by_lap_;  ///< The total at its end.
};

}  // namespace

Usage measure(const gyre::Runtime& runtime) {
  Usage usage{.heap = heap_in_use(), .complaints = complaints};
  usage.descriptors =
      static_cast<std::uint64_t>(std::ranges::distance(std::filesystem::directory_iterator("/proc/self/fd")));
  std::uint64_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  usage.resident = pages * static_cast<std::uint64_t>(::getpagesize());
  for (const gyre::LoopMetrics& loop : runtime.metrics().loops) {
    usage.connections += loop.connections;
    usage.timers += loop.timers;
  }
  return usage;
}

gyre::RuntimeOptions runtime_options() {
  return {.loops = 2,
          .workers = 6,
          .checker = {.loop_limit = limit, .worker_limit = limit, .trace_after = limit},
          .grace = limit,
          .deadline = 2 * limit};
}

}  // namespace soak

TEST_CASE("in a soak, every request is accounted for, and memory and descriptors stay flat") {
  const std::chrono::seconds duration(support::number_from_environment("GYRE_SOAK_SECONDS", 2));
  const std::uint64_t connections = support::number_from_environment("GYRE_SOAK_CONNECTIONS", 200);
  REQUIRE_MESSAGE(duration <= soak::never / 2,
                  "GYRE_SOAK_SECONDS is more than the connections are set to last");
  soak::raise_descriptor_limit(connections);
  gyre::log::set_level(gyre::log::Level::warn);
  gyre::log::set_sink([](const gyre::log::Record& record) {
    if (++soak::complaints <= 20) fmt::print(stderr, "{}\n", record.line);
  });
  const support::Folder folder;
  folder.write(soak::file_name, support::pattern(soak::large_size));
  gyre::net::ServerTls server_tls = support::authority().server();
  gyre::net::ClientTls client_tls = support::authority().client();
  server_tls.handshake_timeout = client_tls.handshake_timeout = soak::limit;

  soak::Soak(server_tls, client_tls, folder / "").run(duration, connections);
}
