#include <net/nats/outbox.hpp>

#include <algorithm>
#include <cstring>

namespace gyre::detail::nats {
namespace {

/// What stands before a letter's three texts.
struct Head {
  Channel* channel;
  std::uint64_t number;
  std::uint32_t field_size;
  std::uint32_t payload_size;
  std::uint16_t subject_size;
  Letter::Kind kind;
};

}  // namespace

std::optional<Letter> Outbox::Batch::next() noexcept {
  if (read_ == bytes_.size()) return std::nullopt;
  Head head{};
  std::memcpy(&head, &bytes_[read_], sizeof head);
  read_ += sizeof head;
  const auto text = [this](std::size_t size, std::size_t zeros) {
    return std::string_view(&bytes_[std::exchange(read_, read_ + size + zeros)], size);
  };
  return Letter{.kind = head.kind,
                .channel = head.channel,
                .number = head.number,
                .reply_subject = text(head.subject_size, 1),
                .field_value = text(head.field_size, 1),
                .payload = text(head.payload_size, 0)};
}

Outbox::Receipt Outbox::add(const Letter& letter) {
  const Head head{.channel = letter.channel,
                  .number = letter.number,
                  .field_size = static_cast<std::uint32_t>(letter.field_value.size()),
                  .payload_size = static_cast<std::uint32_t>(letter.payload.size()),
                  .subject_size = static_cast<std::uint16_t>(letter.reply_subject.size()),
                  .kind = letter.kind};
  const std::size_t size_before_payload = sizeof head + head.subject_size + 1 + head.field_size + 1;

  std::unique_lock lock(mutex_);
  const std::uint64_t waiting = added_ - gone_;
  if (is_closed_) return {.status = Receipt::Status::closed};
  if (waiting >= limit_ && letter.is_message()) return {.status = Receipt::Status::at_limit};

  const std::size_t start = bytes_.size();
  // So that all is added, or nothing.
  if (const std::size_t end = start + size_before_payload + head.payload_size; end > bytes_.capacity())
    bytes_.reserve(std::max(end, 2 * start));
  bytes_.resize(start + size_before_payload);
  char* place = &bytes_[start];
  std::memcpy(place, &head, sizeof head);
  letter.reply_subject.copy(place + sizeof head, head.subject_size);
  letter.field_value.copy(place + sizeof head + head.subject_size + 1, head.field_size);
  bytes_ += letter.payload;
  added_ += bytes_.size() - start;

  const Receipt receipt{.status = waiting < mark_ ? Receipt::Status::below_mark : Receipt::Status::at_mark,
                        .position = added_};
  const bool must_wake = std::exchange(is_link_asleep_, false);
  lock.unlock();
  if (must_wake) changed_.notify_one();
  return receipt;
}

Future<> Outbox::wait_for_room(std::uint64_t position, ContextCore& home) {
  const std::scoped_lock lock(mutex_);
  if (position <= gone_ + mark_) return {};
  if (abandoned_) return *abandoned_;
  return waiting_for_room_.emplace(position, Access::make<Promise<>>(&home, Callback<void()>()))
      ->second.future();
}

template <class F>
void Outbox::change_and_wake(F change) {
  const std::scoped_lock lock(mutex_);
  change();
  changed_.notify_one();
}

void Outbox::set_connected(bool is_connected) {
  change_and_wake([&] { is_connected_ = is_connected; });
}

void Outbox::stop_waiting() {
  change_and_wake([&] { has_stopped_ = true; });
}

bool Outbox::take(Batch& batch) {
  // A buffer that grew in an outage or a flood is given back.
  if (batch.bytes_.capacity() > 4 * mark_ && batch.bytes_.size() < mark_) std::string().swap(batch.bytes_);
  batch.bytes_.clear();
  batch.read_ = 0;
  const std::scoped_lock lock(mutex_);
  batch.bytes_.swap(bytes_);
  batch.start_ = added_ - batch.bytes_.size();
  return !batch.bytes_.empty();
}

void Outbox::wait_for_letters() {
  std::unique_lock lock(mutex_);
  while (bytes_.empty() && !has_stopped_) {
    is_link_asleep_ = true;
    changed_.wait(lock);
  }
}

bool Outbox::wait_for_connection() {
  if (is_connected()) [[likely]]
    return true;
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return is_connected_ || has_stopped_; });
  return is_connected_;
}

void Outbox::make_room(std::uint64_t position) {
  std::unique_lock lock(mutex_);
  gone_ = position;
  while (!waiting_for_room_.empty() && waiting_for_room_.begin()->first <= position + mark_) {
    const auto waiter = waiting_for_room_.extract(waiting_for_room_.begin());
    lock.unlock();
    waiter.mapped().complete();
    lock.lock();
  }
}

void Outbox::close() {
  const std::scoped_lock lock(mutex_);
  is_closed_ = true;
}

void Outbox::abandon(const Error& error) {
  std::unique_lock lock(mutex_);
  abandoned_ = error;
  const auto waiting = std::exchange(waiting_for_room_, {});
  lock.unlock();
  for (const auto& [position, promise] : waiting) promise.fail(error);
}

}  // namespace gyre::detail::nats
