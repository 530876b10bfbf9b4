// The public face of a stream.

#include <net/stream_read.hpp>
#include <runtime/context/context_state.hpp>

#include <fmt/format.h>

namespace gyre {
namespace detail {
namespace {

net::Bytes keep_piece(const Piece& piece) { return piece.keep(); }

Future<std::string> gather_all(net::Reader reader, std::size_t limit) {
  std::string all;
  while (true) {
    Result<std::optional<net::Bytes>> piece = co_await reader.read().result();
    if (piece && piece.value() && piece.value()->size() > limit - all.size()) {
      piece = Error(Errc::overloaded, fmt::format("read_all: there are more than {} bytes", limit));
    }
    if (!piece) {
      if (piece.error().code() != Errc::invalid_argument) reader.close();  // else someone else is reading
      co_return piece.error();
    }
    if (!piece.value()) co_return all;
    all += piece.value()->view();
  }
}

/// A data handler that writes. It needs no copy of a piece, which `write` takes at the call.
class Forwarder final : public DataHandler {
 public:
  explicit Forwarder(net::Writer to) noexcept : to_(std::move(to)) {}
  Future<> call(const Piece& piece) noexcept override {
    if (!std::exchange(has_begun_, true)) stream_of(to_).set_mid_pipe(true);
    return stream_of(to_).write(piece.bytes, piece.content);
  }

 private:
  net::Writer to_;
  bool has_begun_ = false;
};

Future<> run_pipe(net::Reader from, net::Writer to, net::PipeOptions options) {
  Stream& source = stream_of(from);
  source.set_handler(Ref<DataHandler>::adopt(new Forwarder(to)), Stream::Consumer::pipe);
  source.set_paused(false);
  // The source may be silent for a long time, and so have no write to find the failure with.
  const Future<> watch =
      stream_of(to).wait_for(Stream::Event::output_end).recover([from](const Error& error) {
        stream_of(from).abort(error);
      });
  Result<> outcome = co_await from.ended().result();
  watch.cancel();
  if (outcome && options.end) outcome = co_await to.end().result();
  if (outcome || (outcome.error().code() == Errc::cancelled && !source.has_failed_with(outcome.error()))) {
    source.set_handler({});
    stream_of(to).set_mid_pipe(false);
  } else {
    source.abort(outcome.error());
    stream_of(to).abort(outcome.error());
  }
  outcome.value();
}

}  // namespace

StreamHandle::StreamHandle(Stream& stream) noexcept : stream_(&stream) { stream.retain(); }

StreamHandle::StreamHandle(const StreamHandle& other) noexcept : stream_(other.stream_) {
  if (stream_ != nullptr) stream_->retain();
}

void StreamHandle::release() noexcept { stream_->release(); }

Stream& StreamHandle::operator*() const {
  if (stream_ == nullptr) [[unlikely]]
    throw_moved_from("stream");
  return *stream_;
}

Future<> DataHandler::hold(Future<> done, net::Bytes bytes) {
  return done.on_complete([self = Ref(this), bytes = std::move(bytes)](Result<> result) { return result; });
}

}  // namespace detail

namespace net {

using Event = detail::Stream::Event;

Future<std::optional<Bytes>> Reader::read() const {
  return detail::StreamRead<Bytes, detail::keep_piece>::start(*state_, "read()");
}

Future<std::string> Reader::read_all(std::size_t limit) const {
  if (!state_->check_caller("read_all()")) return detail::closed_error();
  return detail::gather_all(*this, limit);
}

void Reader::set_handler(detail::Ref<detail::DataHandler> handler) const {
  if (state_->check_caller("on_data()")) state_->set_handler(std::move(handler));
}

void Reader::pause() const {
  if (state_->check_caller("pause()")) state_->set_paused(true);
}

void Reader::resume() const {
  if (state_->check_caller("resume()")) state_->set_paused(false);
}

Future<> Reader::ended() const { return state_->wait_for(Event::input_end); }

Future<> Reader::close() const { return state_->close(); }

Context Reader::context() const { return detail::ContextState::of(state_->context()).handle(); }

Future<> Writer::write(std::string_view bytes) const { return state_->write(bytes); }

Future<> Writer::end(std::string_view bytes) const {
  if (!bytes.empty()) {
    Future<> written = state_->write(bytes);
    if (state_->refuses_writes()) return written;
  }
  return state_->end();
}

void Writer::flush() const { state_->flush_now(); }

void Writer::abort() const { state_->abort(Error(Errc::closed, state_->describe() + " has been aborted")); }

Future<> pipe(Reader from, Writer to, PipeOptions options) {
  const Context context = from.context();
  if (context.is_current()) return detail::run_pipe(std::move(from), std::move(to), options);
  return context.spawn(
      [from = std::move(from), to = std::move(to), options] { return detail::run_pipe(from, to, options); });
}

}  // namespace net
}  // namespace gyre
