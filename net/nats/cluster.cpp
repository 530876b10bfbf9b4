// Joining a cluster, and leaving it when the runtime closes.

#include <gyre/nats.hpp>

#include <net/nats/connect_within.hpp>
#include <net/nats/link.hpp>
#include <runtime/runtime_core.hpp>

#include <fmt/format.h>

namespace gyre {
namespace detail::nats {
namespace {

using gyre::nats::Cluster;

/// Runs a node's link on a thread, and is its resource on a context with no verticle. Such contexts end last,
/// so verticles have the cluster until they have stopped.
class Membership final : private Resource, public std::enable_shared_from_this<Membership> {
 public:
  Membership(Context context, Settings settings, Promise<Cluster> joined)
      : context_(std::move(context)),
        node_(std::make_shared<Node>(std::move(settings), context_)),
        joined_(std::move(joined)) {}
  Membership(const Membership&) = delete;
  Membership& operator=(const Membership&) = delete;
  ~Membership() { node_->losses().close(); }

  /// On its context.
  void start() {
    try {
      if (!join(core_of(context_), Kind::other)) throw Error(Errc::closed, "the runtime is closing");
      ContextState::of(context_).runtime().threads().start(ThreadRole::Kind::worker, "gyre-nats",
                                                           Duration::max(),
                                                           [self = shared_from_this()] { self->run(); });
    } catch (const Error& error) {
      unlist();
      fail(error);
    }
  }

 private:
  void run() {
    try {
      const ClientThread client;
      const Settings& settings = node_->settings();
      const std::unique_ptr<Link> link = connect_within(
          settings.server_timeout * (settings.servers.size() + 1), [self = shared_from_this()] {
            return std::make_unique<Link>(*self->node_, core_of(self->context_));
          });
      if (!joined_.complete(Access::make<Cluster>(node_))) node_->end("joining the cluster was given up");
      link->run();
    } catch (...) {
      fail(Error::from_exception());
    }
    node_->losses().close();
    context_.run_on_context([self = shared_from_this()] {
      self->unlist();
      if (self->closed_) std::exchange(self->closed_, {})->complete();
    });
  }

  void fail(const Error& error) {
    const Settings& settings = node_->settings();
    joined_.fail({error.code(), fmt::format("join cluster \"{}\" at {}: {}", settings.name, settings.places(),
                                            error.what())});
  }

  Future<> close() override {
    if (closed_) return {};
    node_->end("the runtime has closed");
    // Cut short, the context ends without it, and the runtime still waits for the thread.
    return closed_.emplace(context_, [self = shared_from_this()] { self->unlist(); }).future();
  }

  Context context_;
  std::shared_ptr<Node> node_;
  Promise<Cluster> joined_;
  std::optional<Promise<>> closed_;
};

void share_or_leave(Node& node, const std::vector<PortableAddress>& addresses) {
  try {
    node.share(addresses);
  } catch (const Error& error) {
    node.end(error.what());
    throw;
  }
}

}  // namespace

Future<Cluster> join(Runtime& runtime, gyre::nats::Options options, std::vector<PortableAddress> addresses) {
  RuntimeCore& core = *Access::state(runtime);
  try {
    Settings settings(std::move(options));
    const Promise<Cluster> joined = core.promise_for_caller<Cluster>();
    Future<Cluster> cluster = joined.future();
    // On the lane of `gyre-futures`, which is no host's and runs no verticle.
    const Context context = ContextState::make(core, *core.lanes().back(), {});
    const auto membership = std::make_shared<Membership>(context, std::move(settings), joined);
    if (!context.run_on_context([membership] { membership->start(); })) joined.fail(closed_error());
    return cluster.on_complete([addresses = std::move(addresses)](const Result<Cluster>& result) {
      if (result) share_or_leave(*Access::state(result.value()), addresses);
      return result;
    });
  } catch (const Error& error) {
    return core.failed_for_caller<Cluster>(error);
  }
}

}  // namespace detail::nats

void nats::Cluster::share_erased(const std::vector<detail::PortableAddress>& addresses) const {
  if (!state_) detail::throw_moved_from("Cluster");
  state_->share(addresses);
}

nats::Status nats::Cluster::status() const {
  if (!state_) detail::throw_moved_from("Cluster");
  return state_->status();
}

}  // namespace gyre
