// The client against a real server.

#include <tests/http/scripted_server.hpp>
#include <tests/support/certificates.hpp>
#include <tests/support/process.hpp>

using namespace support;
using HttpClient = gyre::http::Client;

namespace {

constexpr std::string_view configuration = R"(
daemon off;
master_process off;
pid nginx.pid;
error_log stderr notice;
events {{}}
http {{
  access_log off;
  client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp;
  uwsgi_temp_path temp; scgi_temp_path temp;
  server {{
    listen {plain};
    listen {secure} ssl;
    listen unix:{socket};
    ssl_certificate {certificate};
    ssl_certificate_key {key};
    ssl_protocols TLSv1.2 TLSv1.3;
    root .;
    absolute_redirect off;
    keepalive_requests 3;
    location /count {{ return 200 $connection_requests; }}
    location /moved {{ return 301 /count; }}
    location /away {{ return 302 http://{plain}/count; }}
    location /packed {{ gzip on; gzip_types *; }}
    location /put {{ dav_methods PUT; client_max_body_size 2m; }}
  }}
}}
)";

/// Serves a folder over TCP, TLS and a Unix socket.
class Nginx {
 public:
  Nginx() {
    const gyre::net::ServerTls tls = authority().server();
    folder.write("nginx.conf",
                 fmt::format(configuration, fmt::arg("plain", plain_.place()),
                             fmt::arg("secure", secure_.place()), fmt::arg("socket", socket()),
                             fmt::arg("certificate", tls.certificate), fmt::arg("key", tls.key)));
    plain_.lend();
    secure_.lend();
    process_.emplace(Lines{NGINX_PROGRAM, "-p", folder / "", "-c", "nginx.conf", "-e", "stderr"});
    // It names its version once it listens.
    while (process_->output().empty() || !contains(process_->output().back(), "nginx/")) {
      if (!process_->read_line()) process_->fail("did not start");
    }
  }

  [[nodiscard]] std::string socket() const { return folder / "socket"; }
  [[nodiscard]] Lines origins() const { return {"http://" + plain_.place(), "https://" + secure_.place()}; }

  Folder folder;

 private:
  HeldPort plain_;
  HeldPort secure_;
  std::optional<Process> process_;
};

}  // namespace

TEST_CASE("nginx serves the client over TCP and TLS") {
  const Nginx nginx;
  const std::string text = pattern(1'500'000);
  nginx.folder.write("file", text);
  nginx.folder.write("packed", text);
  const Host host;
  for (const std::string& origin : nginx.origins()) {
    CAPTURE(origin);
    const HttpClient client(host.context, {.tls = authority().client()});
    for (const char* count : {"1", "2", "3", "1"}) CHECK(client.get(origin + "/count").get().body() == count);
    CHECK(client.get(origin + "/moved").get().body() == "3");
    CHECK(client.get(origin + "/missing").get().status() == 404);

    CHECK((client.get(origin + "/file").get().body() == text));
    CHECK(client.get(origin + "/file", {{"Range", "bytes=5-9"}}).get().body() == text.substr(5, 5));
    CHECK(client.send({.method = "HEAD", .url = origin + "/file"}).get().header("Content-Length") ==
          "1500000");
    CHECK(client.get(origin + "/packed", {{"Accept-Encoding", "br"}}).get().header("Content-Length"));
    const gyre::http::StreamedResponse packed = client.stream({.url = origin + "/packed"}).get();
    CHECK(packed.header("Transfer-Encoding") == "chunked");  // so it was packed

    CHECK(client.send({.method = "PUT", .url = origin + "/put", .body = packed.body()}).get().ok());
    CHECK((nginx.folder.read("put") == text));
    CHECK(client.send({.method = "PUT", .url = origin + "/put", .body = pattern(huge)}).get().status() ==
          413);
  }
}

TEST_CASE("nginx serves the client over a Unix socket, which no redirect leaves") {
  const Nginx nginx;
  const Host host;
  const HttpClient client(host.context, {.path = nginx.socket(), .tls = authority().client()});
  CHECK(client.get("http://localhost/moved").get().body() == "2");
  CHECK(client.get("http://localhost/away").get().status() == 302);

  const std::string missing = nginx.folder / "missing";
  const gyre::Error error = failure_of(HttpClient(host.context, {.path = missing}).get("http://localhost/"));
  CHECK(error.code() == std::errc::no_such_file_or_directory);
  CHECK(contains(error.what(), missing));
}
