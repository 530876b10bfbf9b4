#include <http/file_transfer.hpp>

#include <net/own_pool.hpp>
#include <net/send_file.hpp>
#include <runtime/context/context_state.hpp>

#include <fmt/format.h>

namespace gyre::detail {
namespace {

/// A client that takes all it is given still lets the pool's other jobs have a turn.
constexpr std::uint64_t most_per_send = std::uint64_t{16} * 1024 * 1024;
constexpr std::uint64_t most_per_read = std::uint64_t{256} * 1024;

class FileTransfer {
 public:
  FileTransfer(OutgoingBody& body, const ServedFile& file, std::uint64_t offset, std::uint64_t size)
      : context_(ContextState::of(body.context()).handle()),
        body_(body),
        file_(file),
        offset_(offset),
        left_(size) {}

  Future<> run(Duration stall_timeout) {
    if (Descriptor socket = body_.lend_socket()) {
      co_await send_directly(socket.get(), stall_timeout);
      body_.take_socket_back();
    }
    co_await send_by_reads();
  }

  template <class F>
  auto on_pool(F job) const {
    return context_.execute_blocking(std::move(job), on_own_pool(context_, OwnPool::files));
  }

 private:
  /// It stops at any failure. Reading and writing the rest shows whose fault that was, or needs no
  /// `sendfile`.
  Future<> send_directly(int socket, Duration stall_timeout) {
    co_await body_.flushed();
    for (bool is_late = false; left_ > 0 && !body_.refuses_writes();) {
      const Transfer sent = co_await on_pool([this, socket] {
        return send_file(socket, file_.descriptor.get(), offset_, std::min(left_, most_per_send));
      });
      body_.count_sent(sent.size);
      advance(sent.size);
      if (sent.status == Transfer::Status::failed) co_return;
      if (is_late && sent.size == 0) {
        reset_on_close(socket);
        throw Error(Errc::closed, "the client has stopped reading");
      }
      is_late = false;
      if (sent.status == Transfer::Status::done) continue;

      // The kernel reports room only when there is much of it, so a slow client gets a last try.
      const Result<> room = co_await body_.socket_has_room().timeout(stall_timeout).result();
      is_late = !room && room.error().code() == Errc::timeout;
      if (!is_late) room.value();
    }
  }

  Future<> send_by_reads() {
    std::string buffer;
    while (left_ > 0 && !body_.refuses_writes()) {
      buffer.resize(std::min(left_, most_per_read));
      if (co_await on_pool([this, &buffer] { return file_.read(buffer, offset_); }) < buffer.size()) {
        throw Error(std::make_error_code(std::errc::io_error),
                    fmt::format("{:?} has shrunk while it was being sent", file_.name));
      }
      advance(buffer.size());
      Future<> room = body_.write(buffer);
      if (left_ > 0) co_await room;
    }
  }

  void advance(std::size_t size) noexcept {
    offset_ += size;
    left_ -= size;
  }

  Context context_;
  OutgoingBody& body_;
  const ServedFile& file_;
  std::uint64_t offset_;
  std::uint64_t left_;
};

}  // namespace

Future<> transfer_file(Ref<OutgoingBody> body, SharedFile file, std::uint64_t offset, std::uint64_t size,
                       Duration stall_timeout) {
  FileTransfer transfer(*body, *file, offset, size);
  const Result<> outcome = co_await transfer.run(stall_timeout).result();
  if (outcome) {
    body->end();
  } else {
    body->abort(Error(Errc::closed, outcome.error().what()));
    report(&body->context(), outcome.error());
  }
  // Closing a file that has been deleted frees its blocks, which takes time.
  transfer.on_pool([file = std::move(file)]() mutable { file.reset(); });
}

}  // namespace gyre::detail
