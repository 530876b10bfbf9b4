#pragma once

#include <net/nats/client.hpp>
#include <runtime/text.hpp>

#include <future>
#include <thread>

namespace gyre::detail::nats {

/// Gives or throws what `open` does, or throws `Errc::timeout` once `limit` has passed.
///
/// The client puts no limit on resolving a name, nor before 3.11 on a TLS handshake, and nothing interrupts
/// either. So `open` runs on a thread that can be left behind, and must own all that it uses.
template <class F>
auto connect_within(Duration limit, F open) {
  using Outcome = std::promise<decltype(open())>;
  Outcome promise;
  auto opened = promise.get_future();
  // A result that comes too late ends with `outcome`, and so before `open` does.
  std::thread thread(
      [open = std::move(open)](Outcome outcome) {
        const ClientThread client;
        try {
          outcome.set_value(open());
        } catch (...) {
          outcome.set_exception(std::current_exception());
        }
      },
      std::move(promise));
  if (opened.wait_for(std::chrono::nanoseconds(limit)) == std::future_status::timeout) {
    thread.detach();
    throw Error(Errc::timeout, "no answer within " + to_text(limit));
  }
  thread.join();
  return opened.get();
}

}  // namespace gyre::detail::nats
