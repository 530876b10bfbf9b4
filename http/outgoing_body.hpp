#pragma once

#include <http/body_reader.hpp>
#include <net/stream.hpp>
#include <runtime/os/descriptor.hpp>

#include <memory>
#include <string>

namespace gyre::detail {

class MessageConnection;

/// The body of a server's response, or of a client's request, as a stream. It frames what is written into its
/// connection's output. One that is dropped before its end is aborted, so a part never passes for the whole.
class OutgoingBody final : public Stream {
 public:
  /// What sends the head, and then attaches the body to a connection or cuts it short.
  class Starter {
   public:
    virtual void start_body() noexcept = 0;

   protected:
    ~Starter() = default;
  };

  /// With one owner. `name` is a literal, such as "the response's body". If it is written to before it has
  /// begun, it calls `starter`, which is null for one that is attached at once. Any thread.
  OutgoingBody(ContextCore& context, const char* name, net::QueueLimits limits, Starter* starter) noexcept;
  ~OutgoingBody() override;

  [[nodiscard]] std::string describe() const override { return name_; }
  [[nodiscard]] net::Writer writer() { return Access::make<net::Writer>(*this); }

  /// Frees one that has never been shared.
  void discard() noexcept { delete this; }

  // On the context.

  using Stream::announce_shutdown;

  /// Calls its starter, the first time.
  void start() noexcept {
    if (starter_ != nullptr) std::exchange(starter_, nullptr)->start_body();
  }

  /// The name and value have been checked. Only a body in chunks has trailers.
  void add_trailer(std::string_view name, std::string_view value);

  /// It has no connection to go to, or no longer.
  void cut_short(const Error& cause) noexcept;

  /// Before it begins: what is written goes out in gzip. `length` is how much that must be.
  void compress(int level, std::optional<std::uint64_t> length);

  // For one who sends the body from another thread. Meanwhile a write aborts it.

  /// A duplicate of the socket, if the body's bytes go on the wire as they are. Close it when the body fails.
  [[nodiscard]] Descriptor lend_socket() noexcept;
  void take_socket_back() noexcept { is_socket_lent_ = false; }

  /// Ready once all that comes before has left, so that the socket may be written to.
  Future<> flushed();
  Future<> socket_has_room();
  void count_sent(std::size_t size) noexcept { written_ += size; }

 private:
  friend class MessageConnection;
  struct Compression;

  void begin(MessageConnection& connection, Framing framing) noexcept;
  void finish() noexcept;
  void break_promised_length(std::uint64_t size, std::uint64_t length) noexcept;
  void frame(std::string_view bytes);
  void frame_end() noexcept;
  void update_queued() noexcept;
  void put_compressed(std::string_view bytes);
  void compress_some() noexcept;
  void compress_next_turn();

  void put(std::string_view bytes, Content content) override;
  void send_queued() noexcept override;
  void on_last_write() noexcept override;
  void on_abort() noexcept override;
  void on_dropped() noexcept override;

  Starter* starter_;
  MessageConnection* connection_ = nullptr;
  Framing framing_;
  std::uint64_t written_ = 0;
  const char* name_;
  std::string trailers_;
  std::unique_ptr<Compression> compression_;
  bool is_socket_lent_ = false;
  bool awaits_socket_ = false;
};

}  // namespace gyre::detail
