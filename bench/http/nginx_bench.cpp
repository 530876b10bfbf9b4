#include "bench/http/nginx.hpp"
#include "bench/http/rows.hpp"
#include "bench/server/system.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <fstream>

namespace bench {
namespace {

constexpr std::string_view nginx_configuration = R"(
daemon off;
master_process off;
pid nginx.pid;
error_log stderr crit;
events {{ worker_connections 16384; multi_accept on; }}
http {{
  access_log off;
  server_tokens off;
  default_type text/plain;
  keepalive_requests 1000000000;
  client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp;
  uwsgi_temp_path temp; scgi_temp_path temp;
  {}
  server {{ listen 127.0.0.1:{} backlog=4096 {}; {} }}
}}
)";

}  // namespace

Server nginx_server(std::string directives, std::string listen_options, std::string beside_server) {
  return [=](const Traffic&, const Listening& listening) {
    const std::filesystem::path folder =
        std::filesystem::read_symlink("/proc/self/exe").parent_path() / "nginx";
    std::filesystem::create_directories(folder);

    const ReservedPort reserved;
    std::ofstream(folder / "nginx.conf")
        << fmt::format(nginx_configuration, beside_server, reserved.port, listen_options, directives);
    listening(reserved.port);
    checked(
        ::execl(NGINX_PROGRAM, "nginx", "-p", folder.c_str(), "-c", "nginx.conf", "-e", "stderr", nullptr),
        "exec nginx");
  };
}

namespace {

using enum HttpRows;

Server nginx_files(std::string_view directives) {
  return [directives](const Traffic& traffic, const Listening& listening) {
    nginx_server(fmt::format("root '{}'; open_file_cache max=16; open_file_cache_valid 1s; {}",
                             folder_for(traffic), directives))(traffic, listening);
  };
}

const HttpContender reading_files{"nginx", nginx_files(""), {files}};
const HttpContender sending_files{"nginx_sendfile", nginx_files("sendfile on; tcp_nopush on;"), {files}};

const HttpContender nginx{
    "nginx", nginx_server(fmt::format("return 200 '{}';", greeting)), {rates, waiting, connections, memory}};

}  // namespace
}  // namespace bench
