#include <net/nats/node.hpp>

#include <net/nats/channel.hpp>
#include <runtime/runtime_core.hpp>

#include <fmt/format.h>

namespace gyre::detail::nats {

Node::Node(Settings settings, const Context& context)
    : settings_(std::move(settings)),
      runtime_(ContextState::of(context).runtime().weak_from_this()),
      outbox_(settings_.mark, settings_.limit),
      losses_(std::make_shared<Losses>(settings_.name, context)) {}

void Node::share(const std::vector<PortableAddress>& addresses) {
  const std::shared_ptr<RuntimeCore> runtime = runtime_.lock();
  const std::scoped_lock lock(mutex_);
  if (!runtime || !cause_of_end_.empty()) throw Error(Errc::closed, "share: " + cause_of_end_);

  std::vector<std::shared_ptr<Gateway>> made;
  decltype(shared_types_) new_types;
  for (const PortableAddress& address : addresses) {
    const AddressKey& key = address.key;
    const auto known = shared_types_.find(key.name);
    const auto [entry, is_new] =
        known != shared_types_.end() ? std::pair(known, false) : new_types.emplace(key.name, key.type);
    if (is_new) {
      made.push_back(std::make_shared<Channel>(shared_from_this(), address, channels_.size() + made.size()));
    } else if (!is_same_type(*entry->second, *key.type)) {
      throw Error(Errc::invalid_argument,
                  fmt::format("share \"{}\": it is shared already, with other types", key.name));
    }
  }
  runtime->bus().routes().add_gateways(made).value();
  shared_types_.merge(new_types);
  for (const auto& gateway : made) channels_.push_back(static_cast<Channel*>(gateway.get()));
}

Channel* Node::channel(std::size_t number) {
  const std::scoped_lock lock(mutex_);
  return number < channels_.size() ? channels_[number] : nullptr;
}

std::uint64_t Node::add_registration(Registration registration) {
  const std::scoped_lock lock(mutex_);
  registrations_.emplace(++last_registration_, std::move(registration));
  return last_registration_;
}

Node::Registration Node::take_registration(std::uint64_t number) {
  const std::scoped_lock lock(mutex_);
  return std::move(registrations_.extract(number).mapped());
}

void Node::note_connected(std::size_t size_limit) {
  size_limit_.store(size_limit, std::memory_order_relaxed);
  outbox_.set_connected(true);
}

void Node::note_disconnected() {
  ++disconnects_;
  outbox_.set_connected(false);
}

void Node::end(std::string cause) {
  {
    const std::scoped_lock lock(mutex_);
    if (cause_of_end_.empty()) cause_of_end_ = std::move(cause);
  }
  outbox_.stop_waiting();
}

std::string Node::cause_of_end() {
  const std::scoped_lock lock(mutex_);
  return cause_of_end_;
}

gyre::nats::Status Node::status() {
  gyre::nats::Status status{.is_connected = outbox_.is_connected(), .disconnects = disconnects_};
  losses_->read_into(status);
  return status;
}

}  // namespace gyre::detail::nats
