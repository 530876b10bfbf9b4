#pragma once

#include <gyre/detail/resource.hpp>
#include <gyre/promise.hpp>
#include <net/connection.hpp>

#include <vector>

namespace gyre::detail {

/// Connections that close together, as one resource of their context: a server's, or a client's. It keeps
/// itself alive from `open` until it has closed. Only its context touches it, but for `context` and `handle`.
class ConnectionGroup : public Resource, public std::enable_shared_from_this<ConnectionGroup> {
 public:
  explicit ConnectionGroup(Context context) noexcept : context_(std::move(context)) {}
  virtual ~ConnectionGroup() = default;

  /// An open group that closes with the one connection that the caller now adds. Null if the context is
  /// ending.
  static ConnectionGroup* for_one(const Context& context);

  [[nodiscard]] const Context& handle() const noexcept { return context_; }
  [[nodiscard]] ContextCore& context() const { return core_of(context_); }
  [[nodiscard]] bool is_closing() const noexcept { return is_closing_; }

  /// False if the context is ending.
  [[nodiscard]] bool open(Kind kind);

  /// Drains its connections, and waits for them to close. Cancelling cuts them off.
  Future<> close() final;

  // For its connections.
  void add(Connection& connection) noexcept { connections_.push_back(connection); }
  void on_member_left() noexcept;

 protected:
  /// It is closing. No connection joins once the future is ready.
  virtual Future<> stop_intake() { return {}; }
  virtual void on_connection_closed() noexcept {}
  virtual void on_cut_off(std::size_t /*connections*/) noexcept {}

  /// Its last connection has closed, and none of their handlers is running.
  virtual void on_finished() noexcept {}

 private:
  void cut_off() noexcept;
  void finish_if_done() noexcept;

  Context context_;
  List<Connection> connections_;
  std::shared_ptr<ConnectionGroup> self_;
  std::vector<Promise<>> waiting_for_close_;
  bool is_closing_ = false;
  bool has_stopped_intake_ = false;
};

}  // namespace gyre::detail
