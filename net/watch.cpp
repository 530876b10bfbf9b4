#include <gyre/net/watch.hpp>

#include <net/resource_stream.hpp>
#include <runtime/context/watcher.hpp>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <cerrno>

namespace gyre {
namespace detail {
namespace {

/// A stream with no bytes: it has an empty piece whenever the descriptor is readable, and room once that has
/// been seen to be writable.
class WatchedDescriptor final : public ResourceStream, private Watcher {
 public:
  WatchedDescriptor(ContextCore& context, Descriptor duplicate, int original)
      : ResourceStream(context, Sides::both),
        Watcher(context, std::move(duplicate), {}),
        original_(original) {}

  using Stream::context;
  [[nodiscard]] std::string describe() const override {
    return fmt::format("the watch of descriptor {}", original_);
  }

  Future<> until_writable() {
    if (!is_open()) return closed();
    set_interest({.read = interest().read, .write = true});
    set_queued(mark());
    return wait_for(Event::room);
  }

 private:
  void on_ready(Readiness readiness) noexcept override {
    if (readiness.unwatchable) {
      fail(Error(Errc::invalid_argument, describe() + " was refused by the system"), true);
      return on_abort();
    }
    // Reading is turned off only when it proves unwanted, which saves two calls for each wait.
    set_interest({.read = interest().read && (!readiness.read || wants_input()),
                  .write = interest().write && !readiness.write});
    if (readiness.write) set_queued(0);
    if (readiness.read && wants_input()) deliver({});
  }

  void on_reader_changed() noexcept override {
    if (wants_input()) set_interest({.read = true, .write = interest().write});
  }

  void on_last_write() noexcept override {
    wake(Event::room, closed());
    on_abort();
    end_output();
  }

  [[nodiscard]] Error closed() const { return {Errc::closed, describe() + " has been closed"}; }

  void on_abort() noexcept override {
    close_descriptor();
    leave_context();
  }

  int original_;
};

net::Reader start_watching(const Context& context, int descriptor) {
  const std::string action = fmt::format("watch descriptor {}", descriptor);
  if (!context.is_current()) throw Error(Errc::wrong_thread, action + ": it must be called on the context");
  Descriptor duplicate(::fcntl(descriptor, F_DUPFD_CLOEXEC, 0));
  struct stat status{};
  if (!duplicate || ::fstat(duplicate.get(), &status) != 0) throw Error::from_errno(errno, action);
  if (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)) {
    throw Error(Errc::invalid_argument, action + ": a file is always ready; use open_reader or open_writer");
  }
  return Access::make<net::Reader>(
      *ResourceStream::make<WatchedDescriptor>(core_of(context), std::move(duplicate), descriptor).value());
}

}  // namespace
}  // namespace detail

net::Watch::Watch(const Context& context, int descriptor)
    : state_(detail::start_watching(context, descriptor)) {}

Future<> net::Watch::readable() const { return state_.read(); }

Future<> net::Watch::writable() const {
  auto& watched = static_cast<detail::WatchedDescriptor&>(detail::stream_of(state_));
  if (!watched.check_caller("writable()")) return detail::closed_error();
  return watched.until_writable();
}

}  // namespace gyre
