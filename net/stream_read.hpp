#pragma once

#include <net/stream.hpp>

namespace gyre::detail {

/// A wait for the next piece of a stream, which `Convert` turns into a `T`. A piece never comes within the
/// call, so a coroutine that is cancelled cannot lose one that was ready for it. A stream that never ends
/// properly can have `T` as its `Value`.
template <class T, T (*Convert)(const Piece&), class Value = std::optional<T>>
class StreamRead final : public OperationOf<Value>, private Stream::Wait {
 public:
  /// Throws on the wrong thread, with the name of the `call`.
  static Future<Value> start(Stream& stream, const char* call) {
    if (!stream.check_caller(call)) return closed_error();
    return Futures::launch<StreamRead>(stream);
  }

  explicit StreamRead(Stream& stream) noexcept
      : OperationOf<Value>(&stream.context()), Wait(Stream::Event::piece), stream_(&stream) {}

 private:
  void begin(Operation::Start /*start*/) noexcept override { stream_->enlist(*this); }

  /// Its coroutine goes on at once, as a handler would. So it gets a batch of pieces in one go, and its
  /// answers leave together.
  void take(const Piece& piece) noexcept override { end_with(Value(Convert(piece)), Operation::Resume::now); }

  void settle(const Result<>& outcome) noexcept override {
    if (outcome) return end_with(Value());
    end_with(outcome.error());
  }

  Operation* on_cancel() noexcept override {
    stream_->withdraw(*this);
    end_with(cancelled_error());
    return nullptr;
  }

  void end_with(Result<Value>&& result, Operation::Resume when = Operation::Resume::in_task) noexcept {
    stream_ = {};  // a future that is kept does not keep the stream open
    this->store(std::move(result));
    this->finish(when);
  }

  Ref<Stream> stream_;
};

}  // namespace gyre::detail
