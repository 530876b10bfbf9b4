// libcurl's multi interface at its fastest: driven by epoll, with handles that are set up once.

#include "bench/http/client_rows.hpp"
#include "bench/http/messages.hpp"
#include "bench/server/system.hpp"

#include <curl/curl.h>
#include <sys/epoll.h>

#include <span>
#include <vector>

namespace bench {
namespace {

class CurlClient final : public HttpClient {
 public:
  explicit CurlClient(std::size_t connections) : transfers_(connections) {
    curl_multi_setopt(multi_.get(), CURLMOPT_MAXCONNECTS, static_cast<long>(connections));
    curl_multi_setopt(multi_.get(), CURLMOPT_SOCKETFUNCTION, &watch);
    curl_multi_setopt(multi_.get(), CURLMOPT_SOCKETDATA, this);
    for (Transfer& transfer : transfers_) {
      CURL* easy = transfer.easy.get();
      curl_easy_setopt(easy, CURLOPT_PROXY, "");
      curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
      curl_easy_setopt(easy, CURLOPT_BUFFERSIZE, 64 * 1024L);
      curl_easy_setopt(easy, CURLOPT_PRIVATE, &transfer);
      curl_easy_setopt(easy, CURLOPT_WRITEDATA, &transfer);
      curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, &take);
    }
  }

  Count get(const std::string& url, Count requests) override {
    Count running = 0;
    Count right = 0;
    const auto start = [&](Transfer& transfer) {
      if (requests-- <= 0) return;
      transfer.start.clear();
      transfer.size = 0;
      curl_multi_add_handle(multi_.get(), transfer.easy.get());
      ++running;
    };
    for (Transfer& transfer : transfers_) {
      curl_easy_setopt(transfer.easy.get(), CURLOPT_URL, url.c_str());
      start(transfer);
    }
    while (running > 0) {
      turn();
      int queued = 0;
      while (const CURLMsg* done = curl_multi_info_read(multi_.get(), &queued)) {
        Transfer* transfer = nullptr;
        long status = 0;
        curl_easy_getinfo(done->easy_handle, CURLINFO_PRIVATE, &transfer);
        curl_easy_getinfo(done->easy_handle, CURLINFO_RESPONSE_CODE, &status);
        if (done->data.result == CURLE_OK && status == 200 && transfer->start == greeting) ++right;
        curl_multi_remove_handle(multi_.get(), transfer->easy.get());
        --running;
        start(*transfer);
      }
    }
    return right;
  }

  std::uint64_t download(const std::string& url) override {
    get(url, 1);
    return transfers_.front().size;
  }

 private:
  struct Transfer {
    std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> easy{curl_easy_init(), curl_easy_cleanup};
    std::string start;  ///< Of the body.
    std::uint64_t size = 0;
  };

  static std::size_t take(char* bytes, std::size_t /*one*/, std::size_t size, Transfer* transfer) {
    if (transfer->size <= greeting.size()) transfer->start.append(bytes, size);
    transfer->size += size;
    return size;
  }

  /// A socket stays in the poller between transfers, which saves two calls for each. Closing takes it out.
  static int watch(CURL* /*easy*/, curl_socket_t socket, int wanted, CurlClient* self, void* /*token*/) {
    const std::uint32_t events =
        wanted == CURL_POLL_OUT || wanted == CURL_POLL_INOUT ? EPOLLIN | EPOLLOUT : EPOLLIN;
    std::uint32_t& watched = self->watched_.at(static_cast<std::size_t>(socket));
    if (std::exchange(watched, events) == events) return 0;
    epoll_event event{.events = events, .data = {.fd = socket}};
    if (::epoll_ctl(self->poller_.get(), EPOLL_CTL_MOD, socket, &event) == 0) return 0;
    return ::epoll_ctl(self->poller_.get(), EPOLL_CTL_ADD, socket, &event);
  }

  void turn() {
    long timeout_ms = 0;
    int running = 0;
    curl_multi_timeout(multi_.get(), &timeout_ms);
    if (timeout_ms == 0) {
      curl_multi_socket_action(multi_.get(), CURL_SOCKET_TIMEOUT, 0, &running);
      return;
    }
    std::array<epoll_event, 256> events;
    const int ready = ::epoll_wait(poller_.get(), events.data(), events.size(), static_cast<int>(timeout_ms));
    for (const epoll_event& event : std::span(events).first(static_cast<std::size_t>(std::max(ready, 0)))) {
      const int kind = (event.events & EPOLLOUT) != 0 ? CURL_CSELECT_OUT : CURL_CSELECT_IN;
      curl_multi_socket_action(multi_.get(), event.data.fd, kind, &running);
    }
  }

  Descriptor poller_{checked(::epoll_create1(EPOLL_CLOEXEC), "epoll_create1")};
  std::array<std::uint32_t, 1024> watched_{};
  std::vector<Transfer> transfers_;
  std::unique_ptr<CURLM, decltype(&curl_multi_cleanup)> multi_{curl_multi_init(), curl_multi_cleanup};
};

const ClientContender curl{"libcurl",
                           [](std::size_t connections) { return std::make_unique<CurlClient>(connections); }};

}  // namespace
}  // namespace bench
