#include <net/connection_group.hpp>

namespace gyre::detail {
namespace {

class GroupOfOne final : public ConnectionGroup {
 public:
  using ConnectionGroup::ConnectionGroup;

 private:
  void on_connection_closed() noexcept override {
    if (!is_closing()) close();
  }
};

}  // namespace

ConnectionGroup* ConnectionGroup::for_one(const Context& context) {
  const auto group = std::make_shared<GroupOfOne>(context);
  return group->open(Kind::other) ? group.get() : nullptr;
}

bool ConnectionGroup::open(Kind kind) {
  if (join(context(), kind)) self_ = shared_from_this();
  return self_ != nullptr;
}

Future<> ConnectionGroup::close() {
  if (!self_) return {};
  const Promise<> closed(context_, [self = self_] { self->cut_off(); });
  waiting_for_close_.push_back(closed);
  if (std::exchange(is_closing_, true)) return closed.future();

  List<Connection> left;  // draining one connection may close any other
  left.splice(connections_);
  while (Connection* connection = left.pop_front()) {
    connections_.push_back(*connection);
    connection->drain();
  }
  stop_intake().on_complete([self = self_](const Result<>& /*result*/) {
    self->has_stopped_intake_ = true;
    self->finish_if_done();
  });
  return closed.future();
}

void ConnectionGroup::cut_off() noexcept {
  std::size_t count = 0;
  for (; !connections_.empty(); ++count) (*connections_.begin()).cut_off();
  if (count > 0) on_cut_off(count);
}

void ConnectionGroup::on_member_left() noexcept {
  on_connection_closed();
  // In a task, since a handler that the group owns may be what is running.
  if (has_stopped_intake_ && connections_.empty()) context().post([self = self_] { self->finish_if_done(); });
}

void ConnectionGroup::finish_if_done() noexcept {
  if (!self_ || !connections_.empty()) return;
  unlist();
  on_finished();
  for (const Promise<>& closed : std::exchange(waiting_for_close_, {})) closed.complete();
  self_.reset();
}

}  // namespace gyre::detail
