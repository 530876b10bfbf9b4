// h2o as a library on its own event loop, with no access log, and a body that is sent without a copy.

#include "bench/http/rows.hpp"
#include "bench/server/system.hpp"

#include <h2o.h>

#include <cstdint>
#include <string>
#include <string_view>

namespace bench {
namespace {

/// h2o allocates this, and knows of its first member alone.
struct Greeter {
  h2o_handler_t handler;
  h2o_iovec_t body;
};

int greet(h2o_handler_t* handler, h2o_req_t* request) {
  static h2o_generator_t all_at_once{};
  constexpr std::string_view type = "text/plain";
  h2o_iovec_t body = reinterpret_cast<Greeter*>(handler)->body;
  request->res.status = 200;
  request->res.reason = "OK";
  request->res.content_length = body.len;
  h2o_add_header(&request->pool, &request->res.headers, H2O_TOKEN_CONTENT_TYPE, nullptr, type.data(),
                 type.size());
  h2o_start_response(request, &all_at_once);
  h2o_send(request, &body, 1, H2O_SEND_STATE_FINAL);
  return 0;
}

void accept_all(h2o_socket_t* listener, const char* error) {
  if (error != nullptr) return;
  while (h2o_socket_t* socket = h2o_evloop_socket_accept(listener)) {
    h2o_accept(static_cast<h2o_accept_ctx_t*>(listener->data), socket);
  }
}

void serve_with_h2o(const Traffic& traffic, const Listening& listening) {
  constexpr std::string_view host = "localhost";
  constexpr std::uint16_t any_port = 65535;
  const std::string body = body_for(traffic);

  h2o_globalconf_t config;
  h2o_config_init(&config);
  config.server_name = {};
  h2o_pathconf_t* path = h2o_config_register_path(
      h2o_config_register_host(&config, h2o_iovec_init(host.data(), host.size()), any_port), "/", 0);
  auto* greeter = reinterpret_cast<Greeter*>(h2o_create_handler(path, sizeof(Greeter)));
  greeter->handler.on_req = greet;
  greeter->body = h2o_iovec_init(body.data(), body.size());

  h2o_context_t context;
  h2o_context_init(&context, h2o_evloop_create(), &config);
  h2o_accept_ctx_t accepting{};
  accepting.ctx = &context;
  accepting.hosts = config.hosts;

  const Listener listener;
  h2o_socket_t* socket =
      h2o_evloop_socket_create(context.loop, listener.socket.get(), H2O_SOCKET_FLAG_DONT_READ);
  socket->data = &accepting;
  h2o_socket_read_start(socket, accept_all);
  listening(listener.port);
  for (;;) h2o_evloop_run(context.loop, INT32_MAX);
}

using enum HttpRows;

const HttpContender h2o{"h2o", serve_with_h2o, {rates, waiting, connections, memory, bodies, uploads}};

}  // namespace
}  // namespace bench
