#include "bench/http/rows.hpp"

#include "bench/server/entries.hpp"

#include <vector>

namespace bench {
namespace {

constexpr Sizes body_sizes{1'000, 37'000, 1'000'000};

Traffic on_connections(std::size_t count) { return http_traffic(plain_request, count); }
Traffic downloads_of(std::size_t size) { return http_traffic(plain_request, connections_for(size), 1, size); }
Traffic uploads_of(std::size_t size) { return http_traffic(upload_request(size), connections_for(size)); }

Traffic files_of(std::size_t size) { return http_traffic(file_request, connections_for(size), 1, size); }

Traffic on_loops(std::size_t loops) {
  Traffic traffic = http_traffic(plain_request, 64, 16);
  traffic.loops = loops;
  return traffic;
}

std::vector<Entry> entries_of(HttpRows family, const Server& server) {
  const Traffic plain = on_connections(64);
  switch (family) {
    case HttpRows::rates:
      return {full_load({"http/one_at_a_time"}, server, plain),
              full_load({"http/pipelined"}, server, http_traffic(plain_request, 64, 16)),
              full_load({"http/pipelined_browser"}, server, http_traffic(browser_request, 64, 16))};
    case HttpRows::waiting:
      return {full_load({"http/round_trip"}, server, on_connections(1)),
              fixed_rates("http/paced", server, plain), half_load("http/half_load", server, plain)};
    case HttpRows::connections:
      return {full_load({"http/connections", 20'000, {10, 100, 1'000, 10'000}}, server, on_connections)};
    case HttpRows::memory: return {idle_memory("http/idle_memory", server, plain)};
    case HttpRows::bodies: return {full_load({"http/body", 0, body_sizes}, server, downloads_of)};
    case HttpRows::uploads: return {full_load({"http/upload", 0, body_sizes}, server, uploads_of)};
    case HttpRows::files: return {full_load({"http/file", 0, {1'024, 10'485'760}}, server, files_of)};
    case HttpRows::loops: return {full_load({"http/loops", 0, {1, 2}}, server, on_loops)};
  }
  return {};
}

}  // namespace

HttpContender::HttpContender(std::string_view name, const Server& server,
                             std::initializer_list<HttpRows> families) {
  for (const HttpRows family : families) {
    for (const Entry& entry : entries_of(family, server)) add(name, entry);
  }
}

}  // namespace bench
