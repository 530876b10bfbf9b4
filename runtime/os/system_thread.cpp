#include <runtime/os/system_thread.hpp>

#include <memory>
#include <system_error>

namespace gyre::detail {
namespace {

constexpr std::size_t least_stack = 8UZ << 20U;

void* call_and_delete(void* body) noexcept {
  const std::unique_ptr<Callback<void()>> owned(static_cast<Callback<void()>*>(body));
  (*owned)();
  return nullptr;
}

}  // namespace

SystemThread::SystemThread(Callback<void()> body) {
  auto owned = std::make_unique<Callback<void()>>(std::move(body));
  pthread_attr_t attributes{};
  if (const int failure = ::pthread_attr_init(&attributes); failure != 0)
    throw std::system_error(failure, std::generic_category());
  std::size_t stack = 0;
  ::pthread_attr_getstacksize(&attributes, &stack);
  if (stack < least_stack) ::pthread_attr_setstacksize(&attributes, least_stack);

  pthread_t handle{};
  const int failure = ::pthread_create(&handle, &attributes, call_and_delete, owned.get());
  ::pthread_attr_destroy(&attributes);
  if (failure != 0) throw std::system_error(failure, std::generic_category());
  [[maybe_unused]] const auto* now_the_threads = owned.release();
  handle_ = handle;
}

SystemThread::~SystemThread() {
  if (handle_) ::pthread_detach(*handle_);
}

void SystemThread::join() noexcept {
  if (const std::optional<pthread_t> handle = std::exchange(handle_, {})) ::pthread_join(*handle, nullptr);
}

}  // namespace gyre::detail
