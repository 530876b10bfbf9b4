// The public face of a response.

#include <gyre/json.hpp>
#include <http/exchange.hpp>
#include <http/fields.hpp>
#include <http/percent_coding.hpp>

#include <fmt/format.h>

namespace gyre::http {
namespace {

using detail::Exchange;
using detail::exchange_of;

template <bool Replaces>
void set_field(Exchange& exchange, std::string_view name, std::string_view value) {
  detail::check_field(name, value);
  const auto change = [](Exchange& target, std::string_view field_name, std::string_view field_value) {
    target.response_head().set_field(field_name, field_value, Replaces);
  };
  on_context(exchange, change, name, value);
}

constexpr std::string_view text_type = "Content-Type: text/plain; charset=utf-8\r\n";
constexpr std::string_view json_type = "Content-Type: application/json\r\n";

template <const std::string_view& TypeLine>
void end_as(Exchange& exchange, std::string_view body) {
  const auto send = [](Exchange& target, std::string_view bytes) {
    target.response_head().default_fields(TypeLine);
    target.end(bytes);
  };
  on_context(exchange, send, body);
}

}  // namespace

Response::Response(const Response& other) noexcept : state_(other.state_) {
  if (state_ != nullptr) state_->retain();
}

void Response::release() noexcept { state_->release(); }

const Response& Response::status(int code) const {
  if (code < 200 || code > 599) {
    throw Error(Errc::invalid_argument,
                fmt::format("a response's status must be from 200 to 599, not {}", code));
  }
  on_context(exchange_of(*this), [code](Exchange& target) { target.response_head().set_status(code); });
  return *this;
}

const Response& Response::header(std::string_view name, std::string_view value) const {
  set_field<true>(exchange_of(*this), name, value);
  return *this;
}

const Response& Response::add_header(std::string_view name, std::string_view value) const {
  set_field<false>(exchange_of(*this), name, value);
  return *this;
}

void Response::end(std::string_view body) const {
  on_context(exchange_of(*this), [](Exchange& target, std::string_view bytes) { target.end(bytes); }, body);
}

void Response::text(std::string_view body) const { end_as<text_type>(exchange_of(*this), body); }

void Response::json(const Json& value) const {
  constexpr std::size_t most_kept = 64UZ * 1024;
  thread_local std::string scratch;  // so that a small answer allocates nothing
  scratch.clear();
  value.dump_to(scratch);
  end_as<json_type>(exchange_of(*this), scratch);
  if (scratch.capacity() > most_kept) std::string().swap(scratch);
}

void Response::redirect(std::string_view location, int code) const {
  if (code != 301 && code != 302 && code != 303 && code != 307 && code != 308) {
    throw Error(Errc::invalid_argument,
                fmt::format("a redirect's status must be 301, 302, 303, 307 or 308, not {}", code));
  }
  constexpr std::string_view kept_in_url = ":/?#[]@!$&'()*+,;=%";
  status(code).header("Location", detail::percent_encode(location, kept_in_url)).end();
}

net::Writer Response::stream() const { return exchange_of(*this).response_stream().writer(); }

Future<> Response::write(std::string_view bytes) const {
  return exchange_of(*this).response_stream().write(bytes);
}

const Response& Response::trailer(std::string_view name, std::string_view value) const {
  detail::check_field(name, value);
  const auto add = [](Exchange& target, std::string_view field_name, std::string_view field_value) {
    target.response_stream().add_trailer(field_name, field_value);
  };
  on_context(exchange_of(*this), add, name, value);
  return *this;
}

Future<Sent> Response::done() const {
  Exchange& exchange = exchange_of(*this);
  if (!exchange.check_caller("Response::done()")) return detail::closed_error();
  return exchange.done();
}

}  // namespace gyre::http
