#pragma once

#include <gyre/bus/address.hpp>
#include <gyre/bus/options.hpp>
#include <gyre/detail/alarm.hpp>
#include <gyre/future.hpp>

namespace gyre::detail {

class EventBus;

/// The name of an address, for what may outlive its consumer. Each message counts it, so it has a cache line
/// to itself.
class alignas(cache_line / 2) AddressName {
 public:
  explicit AddressName(std::string text) noexcept : text_(std::move(text)) {}
  [[nodiscard]] const std::string& text() const noexcept { return text_; }

  void retain() noexcept { owners_.add(); }
  void release() noexcept {
    if (owners_.drop()) delete this;
  }

 private:
  std::string text_;
  OwnerCount owners_;
};

/// The part of a request's future that does not depend on the reply's type. Only its home context touches it.
class PendingRequest {
 public:
  /// Takes the consumer's answer, which is the last use that the consumer's side makes of the request.
  virtual void take_failure(const Error& error) noexcept = 0;

  /// In place of an answer, once the home context has ended.
  virtual void release_unanswered() noexcept = 0;

 protected:
  ~PendingRequest() = default;
};

/// A request that came in by a gateway. It has no home, and takes its answer on any thread.
class ForeignRequest : public PendingRequest {
 public:
  /// `value` is of the address's reply type.
  virtual void take_reply(const void* value) noexcept = 0;

 protected:
  ~ForeignRequest() = default;
};

/// Where the answer to a request goes, if the message is one. It travels with the message, so that the
/// consumer's thread never touches the requester's memory. Exactly one answer must be given.
struct ReplyTo {
  PendingRequest* request = nullptr;
  ContextCore* home = nullptr;  ///< Held by the request.

  [[nodiscard]] bool is_foreign() const noexcept { return home == nullptr; }

  template <class F>
  void answer(F take) const {
    if (!home->post(std::move(take))) request->release_unanswered();
  }

  void fail(const Error& error) const {
    if (is_foreign()) return request->take_failure(error);
    answer([target = request, error] { target->take_failure(error); });
  }
};

/// What a request keeps in order to name itself in a failure, and to interceptors.
struct RequestLabel {
  Ref<AddressName> address;
  std::chrono::nanoseconds timeout;
  std::shared_ptr<const Headers> headers;
  Ref<ContextCore> intercepted_by;  ///< A context of the bus's runtime; null if that had no interceptors.

  [[nodiscard]] Error timeout_error() const;
  void tell_interceptors(const Error* failure) const noexcept;
};

template <class Reply>
class RequestState final : public OperationOf<Reply>, public PendingRequest, private Alarm {
 public:
  /// Its owners are its future and its `ReplyTo`.
  RequestState(ContextCore& home, RequestLabel label) noexcept
      : OperationOf<Reply>(&home), label_(std::move(label)) {
    this->retain();
    if (is_from_elsewhere_) set(&home, after(home.now(), label_.timeout));
  }

  void take_reply(Stored<Reply>& value) noexcept {
    try {
      settle(std::move(value));
    } catch (...) {
      settle(Error::from_exception());
    }
    this->release();
  }

 private:
  void begin(Operation::Start /*start*/) noexcept override {
    if (is_settled_) return this->retire();  // the answer came first, by the other queue
    if (is_from_elsewhere_) {
      arm(*this->home(), deadline());
    } else {
      arm_after(*this->home(), label_.timeout);
    }
  }

  void refuse() noexcept override { settle(closed_error()); }
  void take_failure(const Error& error) noexcept override {
    settle(error);
    this->release();
  }
  void release_unanswered() noexcept override { this->release(); }
  void on_due() noexcept override { settle(label_.timeout_error()); }

  Operation* on_cancel() noexcept override {
    settle(cancelled_error());
    return nullptr;
  }

  void settle(Result<Reply>&& outcome) noexcept {
    if (std::exchange(is_settled_, true)) return;
    disarm();
    if (label_.intercepted_by) label_.tell_interceptors(outcome ? nullptr : &outcome.error());
    this->complete(std::move(outcome));
  }

  RequestLabel label_;
  bool is_from_elsewhere_ = !this->home()->is_current();  ///< It then begins later than it was made.
  bool is_settled_ = false;
};

}  // namespace gyre::detail
