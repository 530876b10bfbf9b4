#include "bench/http/messages.hpp"

#include "bench/support/harness.hpp"

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <fstream>

namespace bench {
namespace {

bool is_whole_response(std::string_view bytes, std::string_view body) {
  const std::size_t head_end = bytes.find("\r\n\r\n");
  if (head_end == std::string_view::npos) return false;
  std::string head{bytes.substr(0, head_end + 2)};
  std::ranges::transform(head, head.begin(),
                         [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
  const auto has = [&](const std::string& field) { return head.contains("\r\n" + field); };
  expect(head.starts_with("http/1.1 200 "), "a response's status is not 200");
  expect(has("date: ") && has("content-type: text/plain") &&
             has("content-length: " + std::to_string(body.size()) + "\r\n"),
         "a response's fields are wrong");
  const std::string_view so_far = bytes.substr(head_end + 4);
  expect(body.starts_with(so_far), "a response's body is wrong");
  return so_far.size() == body.size();
}

}  // namespace

std::string body_for(const Traffic& traffic) {
  return repeated(greeting, traffic.payload / greeting.size() + 1).substr(0, traffic.payload);
}

std::string folder_for(const Traffic& traffic) {
  const std::filesystem::path folder =
      std::filesystem::read_symlink("/proc/self/exe").parent_path() / "files";
  std::filesystem::create_directories(folder);
  std::ofstream(folder / "file.txt") << body_for(traffic);
  return folder;
}

std::string canned_response(const Traffic& traffic) {
  return "HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\nDate: Thu, 01 Jan 1970 00:00:00 "
         "GMT\r\nContent-Length: " +
         std::to_string(traffic.payload) + "\r\n\r\n" + body_for(traffic);
}

Traffic http_traffic(std::string_view request, std::size_t connections, std::size_t depth,
                     std::size_t body_size) {
  Traffic traffic{.request = std::string(request),
                  .is_whole_reply = {},
                  .connections = connections,
                  .depth = depth,
                  .payload = body_size};
  traffic.is_whole_reply = [body = body_for(traffic)](std::string_view bytes) {
    return is_whole_response(bytes, body);
  };
  return traffic;
}

std::string upload_request(std::size_t size) {
  return "POST /plaintext HTTP/1.1\r\nHost: localhost\r\nContent-Length: " + std::to_string(size) +
         "\r\n\r\n" + std::string(size, 'x');
}

}  // namespace bench
