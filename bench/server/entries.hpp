#pragma once

// The ways to measure a server, whatever its protocol. Each gives an entry for `add` or a `Contender`, and
// reports the server's CPU time for each request as `cpu`.

#include "bench/server/server_process.hpp"
#include "bench/server/traffic.hpp"
#include "bench/support/harness.hpp"

#include <cstddef>
#include <functional>
#include <string_view>

namespace bench {

/// The time for each request at full load.
Entry full_load(const Row& row, const Server& server, const Traffic& traffic);

/// The same for a row with sizes, with the traffic that `traffic_of` gives for each.
Entry full_load(const Row& row, const Server& server, const std::function<Traffic(std::size_t)>& traffic_of);

/// Percentiles of latency at each of the `offered_rates`.
Entry fixed_rates(std::string_view row, const Server& server, const Traffic& traffic);

/// Percentiles of latency at half the rate that this server has just been seen to reach.
Entry half_load(std::string_view row, const Server& server, const Traffic& traffic);

/// As `bytes`, the server's growth for each of 10,000 connections that make one request and stay open.
Entry idle_memory(std::string_view row, const Server& server, const Traffic& traffic);

}  // namespace bench
