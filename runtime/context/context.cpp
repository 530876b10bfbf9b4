#include <gyre/context.hpp>

#include <runtime/context/context_state.hpp>
#include <runtime/context/lane.hpp>
#include <runtime/runtime_core.hpp>
#include <runtime/text.hpp>

#include <fmt/format.h>

namespace gyre {

using detail::ContextState;

namespace {

class Sleep final : public detail::OperationOf<void>, private detail::Alarm {
 public:
  Sleep(detail::ContextCore& home, Duration delay) noexcept : OperationOf(&home) {
    set(&home, detail::after(home.now(), delay));
  }

 private:
  void begin(Start /*start*/) noexcept override { arm(*home(), deadline()); }
  void on_due() noexcept override { complete({}); }

  Operation* on_cancel() noexcept override {
    disarm();
    fail(detail::cancelled_error());
    return nullptr;
  }
};

}  // namespace

void detail::throw_moved_from(const char* type) {
  throw Error(Errc::invalid_argument, fmt::format("this {} has been moved from", type));
}

std::optional<Context> Context::current() {
  detail::ContextCore* core = detail::current_context();
  if (core == nullptr) return std::nullopt;
  ContextState& state = ContextState::of(*core);
  if (state.is_supervisor()) return std::nullopt;
  return state.handle();
}

Future<> Context::sleep(Duration delay) const { return detail::Futures::launch<Sleep>(core(), delay); }

const Bus& Context::bus() const& { return ContextState::of(*this).bus(); }

Bus Context::bus() const&& { return bus(); }

void Context::check_period(Duration period) {
  if (period.count() > 0) return;
  throw Error(Errc::invalid_argument,
              "set_periodic: the period must be above zero, not " + detail::to_text(period));
}

void Context::put_erased(std::string_view key, std::shared_ptr<const void> value,
                         const std::type_info& type) const {
  ContextState::of(*this).data().put(key, {.value = std::move(value), .type = &type});
}

std::shared_ptr<const void> Context::get_erased(std::string_view key, const std::type_info& type) const {
  detail::ContextData::Entry entry = ContextState::of(*this).data().get(key);
  if (entry.value && !detail::is_same_type(*entry.type, type)) {
    throw Error(Errc::invalid_argument,
                fmt::format("context data \"{}\" has the type {}, not {}", key,
                            detail::demangle(entry.type->name()), detail::demangle(type.name())));
  }
  return std::move(entry.value);
}

bool Context::remove(std::string_view key) const { return ContextState::of(*this).data().remove(key); }

void Context::on_exception(ExceptionHandler handler) const {
  ContextState::of(*this).data().set_exception_handler(std::move(handler));
}

bool Context::is_worker() const { return ContextState::of(*this).is_worker(); }

int Context::loop_index() const { return ContextState::of(*this).lane().index(); }

std::string Context::deployment_id() const {
  const auto& deployment = ContextState::of(*this).deployment();
  return deployment ? deployment->id : std::string();
}

}  // namespace gyre
