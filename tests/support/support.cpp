#include <tests/support/support.hpp>

#include <dlfcn.h>
#include <fcntl.h>

#include <cstdio>
#include <filesystem>
#include <fstream>

namespace support {

bool eventually(const gyre::Callback<bool()>& condition) {
  const auto limit = std::chrono::steady_clock::now() + patience;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > limit) return false;
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
  return true;
}

std::size_t open_descriptors() {
  // libkqueue, which emulates kqueue on Linux, closes a queue's inner descriptors later, on a thread of its
  // own. That thread has descriptors too, so one queue stays open to keep them in every count.
  if (void* finish_closing = ::dlsym(RTLD_DEFAULT, "libkqueue_drain_pending_close")) {
    [[maybe_unused]] static const int kept = reinterpret_cast<int (*)()>(::dlsym(RTLD_DEFAULT, "kqueue"))();
    reinterpret_cast<void (*)()>(finish_closing)();
  }
  std::size_t count = 0;
  for (int number = 0; number < 4096; ++number) {
    const int flags = ::fcntl(number, F_GETFD);
    // UBSan's pipe comes and goes on any thread. Unlike Gyre's descriptors, it is not closed on exec.
    if (flags != -1 && (!needs_spare_descriptors || (flags & FD_CLOEXEC) != 0)) ++count;
  }
  return count;
}

std::vector<std::string> thread_names(std::string_view prefix) {
  std::vector<std::string> names;
  std::error_code not_listed;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task", not_listed)) {
    std::ifstream file(task.path() / "comm");
    if (std::string name; std::getline(file, name) && name.starts_with(prefix)) names.push_back(name);
  }
  std::ranges::sort(names);
  return names;
}

void Signal::set() {
  const std::scoped_lock lock(mutex_);
  is_set_ = true;
  changed_.notify_all();
}

bool Signal::is_set() {
  const std::scoped_lock lock(mutex_);
  return is_set_;
}

void Signal::wait() {
  std::unique_lock lock(mutex_);
  if (changed_.wait_for(lock, patience, [this] { return is_set_; })) return;
  std::fputs("a signal was never set\n", stderr);
  std::abort();
}

void Journal::add(std::string line) {
  const std::scoped_lock lock(mutex_);
  lines_.push_back(std::move(line));
}

Lines Journal::lines() {
  const std::scoped_lock lock(mutex_);
  return lines_;
}

std::size_t Journal::count(std::string_view text) {
  const std::scoped_lock lock(mutex_);
  return static_cast<std::size_t>(
      std::ranges::count_if(lines_, [&](const auto& line) { return contains(line, text); }));
}

bool Journal::wait_for(std::string_view text, std::size_t times) {
  return eventually([&] { return count(text) >= times; });
}

CapturedLog::CapturedLog()
    : previous_(
          gyre::log::set_sink([this](const gyre::log::Record& record) { add(std::string(record.line)); })) {}

CapturedLog::~CapturedLog() { gyre::log::set_sink(previous_); }

gyre::Context deploy_context(gyre::Runtime& runtime, ContextKind kind, gyre::DeployOptions options) {
  std::optional<gyre::Context> context;
  options.worker = kind == ContextKind::worker;
  runtime
      .deploy<Scripted>(std::move(options),
                        [&context](gyre::Verticle& self) -> gyre::Future<> {
                          context = self.context();
                          return {};
                        })
      .get();
  return *context;
}

ContextKind each_context_kind() {
  ContextKind kind = ContextKind::loop;
  SUBCASE("on a loop") { kind = ContextKind::loop; }
  SUBCASE("on a worker") { kind = ContextKind::worker; }
  return kind;
}

void catch_up(const gyre::Context& context) {
  context.spawn([] {}).get();
}

}  // namespace support

doctest::String doctest::StringMaker<support::Lines>::convert(const support::Lines& lines) {
  std::string text;
  for (const std::string& line : lines) text += "[" + line + "]";
  return text.c_str();
}
