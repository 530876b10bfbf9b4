#include <gyre/detail/envelope.hpp>

#include <runtime/runtime_core.hpp>
#include <runtime/text.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace gyre {

Headers::Headers(std::initializer_list<Entry> entries) {
  for (const auto& [name, value] : entries) set(name, value);
}

void Headers::set(std::string name, std::string value) {
  const auto found = std::ranges::find(entries_, name, &Entry::first);
  if (found != entries_.end()) {
    found->second = std::move(value);
  } else {
    entries_.emplace_back(std::move(name), std::move(value));
  }
}

std::optional<std::string_view> Headers::get(std::string_view name) const noexcept {
  const auto found = std::ranges::find(entries_, name, &Entry::first);
  if (found == entries_.end()) return std::nullopt;
  return found->second;
}

namespace detail {
namespace {

const Headers& or_none(const std::shared_ptr<const Headers>& headers) noexcept {
  static const Headers none;
  return headers ? *headers : none;
}

}  // namespace

MessageInfo Envelope::info() const noexcept {
  const MessageKind unless_published = reply_to.request != nullptr ? MessageKind::request : MessageKind::send;
  return {.address = address->text(),
          .kind = is_published ? MessageKind::publish : unless_published,
          .headers = or_none(headers)};
}

bool Envelope::fail(std::error_code code, std::string_view cause, int reason) {
  if (!claim_answer()) return false;
  reply_to.fail(Error(code, fmt::format("request to \"{}\": {}", address->text(), cause), reason));
  return true;
}

void Envelope::abandon() noexcept {
  const ContextCore* holder = current_context();
  if (holder != nullptr && holder->phase() != Phase::open) {
    fail(Errc::closed, "the consumer has gone");
  } else {
    fail(Errc::abandoned, "the consumer dropped it without an answer");
  }
}

void throw_shared_body(const Envelope& envelope) {
  throw Error(Errc::invalid_argument,
              fmt::format("take_body: a message published to \"{}\" is shared; copy its body() instead",
                          envelope.address->text()));
}

Error RequestLabel::timeout_error() const {
  return {Errc::timeout,
          fmt::format("request to \"{}\": no reply within {}", address->text(), to_text(timeout))};
}

void RequestLabel::tell_interceptors(const Error* failure) const noexcept {
  const MessageInfo info{
      .address = address->text(), .kind = MessageKind::request, .headers = or_none(headers)};
  ContextState::of(*intercepted_by)
      .runtime()
      .bus()
      .tell_interceptors(&Interceptor::on_reply, info, failure != nullptr ? Result<>(*failure) : Result<>());
}

}  // namespace detail
}  // namespace gyre
