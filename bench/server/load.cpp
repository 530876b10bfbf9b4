#include "bench/server/load.hpp"

#include <algorithm>
#include <chrono>
#include <span>
#include <thread>
#include <utility>

namespace bench {

Load::Load(const ServerProcess& server, Traffic traffic)
    : traffic_(std::move(traffic)),
      shares_a_core_(server.shares_a_core()),
      requests_(repeated(traffic_.request, traffic_.depth)) {
  while (connections_.size() < traffic_.connections) {
    Connection& connection = connections_.emplace_back(Connection{traffic_.connect(server.port())});
    send(connection, 1);
    if (model_.empty()) {
      learn_reply(connection);
    } else {
      receive(connection);
    }
  }
}

Count Load::run(Count requests) {
  auto unsent = static_cast<std::size_t>(requests);
  Count answered = 0;
  while (unsent > 0) {
    for (Connection& connection : connections_) {
      answered += receive(connection);
      send(connection, std::min(unsent, traffic_.depth));
      unsent -= connection.unanswered;
    }
  }
  for (Connection& connection : connections_) answered += receive(connection);
  return answered;
}

Count Load::run(Count requests, Schedule& schedule) {
  const auto width = static_cast<Count>(connections_.size());
  const auto connection_of = [&](Count index) -> Connection& {
    return connections_[static_cast<std::size_t>(index % width)];
  };
  Count sent = 0;
  Count answered = 0;
  while (answered < requests) {
    if (sent < std::min(requests, answered + width) && schedule.is_due(sent)) send(connection_of(sent++), 1);
    while (answered < sent && try_receive(connection_of(answered))) schedule.end(answered++);
  }
  return answered;
}

void Load::learn_reply(Connection& connection) {
  std::string part(64UZ * 1024, '\0');
  for (bool is_whole = false; !is_whole;) {
    const std::size_t size = transfer(connection, part);
    is_whole = size > 0 && traffic_.is_whole_reply(model_.append(part, 0, size));
  }
  connection.unanswered = 0;
  replies_.resize(model_.size() * traffic_.depth);
}

void Load::send(Connection& connection, std::size_t requests) {
  if (requests == 0) return;
  connection.unsent = std::string_view(requests_).substr(0, requests * traffic_.request.size());
  connection.unsent.remove_prefix(connection.channel->send(connection.unsent));
  connection.unanswered = requests;
}

/// True once all the replies that `connection` is owed have come.
bool Load::try_receive(Connection& connection) {
  const std::size_t size = connection.unanswered * model_.size();
  received_ += transfer(connection, std::span(replies_).first(size).subspan(received_));
  if (received_ < size) return false;
  for (std::size_t at = 0; at < size; at += model_.size()) {
    check(std::string_view(replies_).substr(at, model_.size()));
  }
  received_ = connection.unanswered = 0;
  return true;
}

Count Load::receive(Connection& connection) {
  const std::size_t owed = connection.unanswered;
  while (owed > 0 && !try_receive(connection)) {
  }
  return static_cast<Count>(owed);
}

/// Sends what is left to send, and receives what has come.
std::size_t Load::transfer(Connection& connection, std::span<char> buffer) {
  if (!connection.unsent.empty())
    connection.unsent.remove_prefix(connection.channel->send(connection.unsent));
  const std::size_t size = connection.channel->receive(buffer);
  if (size > 0) {
    silent_since_ = {};
    return size;
  }
  const Clock::time_point now = Clock::now();
  if (silent_since_ == Clock::time_point{}) silent_since_ = now;
  expect(now - silent_since_ < std::chrono::seconds(10), "the server sent less than the expected reply");
  if (shares_a_core_) std::this_thread::yield();
  return 0;
}

void Load::check(std::string_view reply) {
  if (reply == model_) return;
  expect(traffic_.is_whole_reply(reply), "the size of the replies has changed");
  model_ = reply;
}

}  // namespace bench
