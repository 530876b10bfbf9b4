#include <tests/support/process.hpp>

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <fstream>

extern char** environ;  // NOLINT(readability-redundant-declaration): only glibc declares it

namespace support {
namespace {

std::vector<char*> pointers_to(Lines& words) {
  std::vector<char*> pointers;
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

/// Gives an `errno` value, or 0.
int spawn(pid_t& id, Lines& command, Lines& environment, int output) {
  posix_spawn_file_actions_t files;
  ::posix_spawn_file_actions_init(&files);
  ::posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
  ::posix_spawn_file_actions_adddup2(&files, output, STDERR_FILENO);

  // A shell ignores SIGINT in its background jobs, and the child would inherit that.
  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  ::posix_spawnattr_setsigmask(&attributes, &signals);
  for (const int signal : {SIGINT, SIGTERM, SIGURG}) sigaddset(&signals, signal);
  ::posix_spawnattr_setsigdefault(&attributes, &signals);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  const int failure = ::posix_spawnp(&id, command.front().c_str(), &files, &attributes,
                                     pointers_to(command).data(), pointers_to(environment).data());
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&files);
  return failure;
}

/// Nothing where the system does not tell.
std::optional<bool> has_handler(pid_t id, int signal) {
  std::ifstream status(fmt::format("/proc/{}/status", id));
  std::string word;
  while (status >> word && word != "SigCgt:") {
  }
  std::uint64_t caught = 0;
  if (!(status >> std::hex >> caught)) return std::nullopt;
  return (caught >> (signal - 1) & 1) != 0;
}

}  // namespace

Process::Process(Lines command, Lines variables) : name_(command.front()) {
  for (char** entry = environ; *entry != nullptr; ++entry) {
    // A developer's own settings would change what the child does.
    if (!std::string_view(*entry).starts_with("GYRE_")) variables.emplace_back(*entry);
  }
  std::array<int, 2> ends{};
  if (::pipe(ends.data()) != 0) throw gyre::Error::from_errno(errno, "open a pipe");
  for (const int end : ends) ::fcntl(end, F_SETFD, FD_CLOEXEC);
  pipe_ = ends[0];
  const int failure = spawn(id_, command, variables, ends[1]);
  ::close(ends[1]);
  if (failure != 0) {
    ::close(pipe_);
    throw gyre::Error::from_errno(failure, "start " + name_);
  }
}

Process::~Process() {
  if (id_ != 0) {
    ::kill(id_, SIGKILL);
    ::waitpid(id_, nullptr, 0);
  }
  ::close(pipe_);
}

bool Process::read_line() {
  while (!contains(unread_, "\n") && read_more()) {
  }
  if (unread_.empty()) return false;
  output_.push_back(unread_.substr(0, unread_.find('\n')));
  unread_.erase(0, output_.back().size() + 1);
  return true;
}

bool Process::read_more() {
  while (std::chrono::steady_clock::now() < limit_) {
    pollfd readable{.fd = pipe_, .events = POLLIN, .revents = 0};
    if (::poll(&readable, 1, 1000) <= 0) continue;
    std::array<char, 4096> buffer{};
    const ssize_t size = ::read(pipe_, buffer.data(), buffer.size());
    if (size < 0) throw gyre::Error::from_errno(errno, "read from " + name_);
    unread_.append(buffer.data(), static_cast<std::size_t>(size));
    return size > 0;
  }
  fail("took too long");
}

// No line of output can tell: a program installs the handler inside a call that then blocks.
void Process::wait_for_handler(int signal) const {
  if (!has_handler(id_, signal).has_value()) {
    std::this_thread::sleep_for(std::chrono::seconds(1));
  } else if (!eventually([&] { return has_handler(id_, signal) == true; })) {
    fail(fmt::format("never handled signal {}", signal));
  }
}

void Process::send(int signal) const {
  if (id_ == 0 || ::kill(id_, signal) != 0) fail("has ended");
  // Its other threads run on until one of them has taken the signal.
  siginfo_t change{};
  if (signal == SIGSTOP) ::waitid(P_PID, static_cast<id_t>(id_), &change, WSTOPPED | WEXITED | WNOWAIT);
}

std::string Process::wait() {
  while (read_line()) {
  }
  int status = 0;
  if (id_ == 0 || ::waitpid(id_, &status, 0) != id_) fail("cannot be waited for");
  id_ = 0;
  return WIFEXITED(status) ? fmt::format("exit {}", WEXITSTATUS(status))
                           : fmt::format("signal {}", WTERMSIG(status));
}

void Process::fail(std::string_view reason) const {
  std::string message = fmt::format("{} {}. Its output:\n", name_, reason);
  for (const std::string& line : output_) message += line + '\n';
  throw std::runtime_error(message + unread_);
}

}  // namespace support
