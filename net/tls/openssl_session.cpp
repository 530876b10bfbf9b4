#include <net/tls/openssl_session.hpp>

#include <gyre/detail/piece.hpp>
#include <net/awaited_descriptor.hpp>
#include <net/own_pool.hpp>

#include <fmt/format.h>
#include <openssl/pem.h>

namespace gyre::detail {
namespace {

using Status = Transfer::Status;

/// With the part of a record that OpenSSL may hold, this must decrypt into a connection's buffer.
constexpr std::size_t most_to_receive = 48UZ * 1024;

/// With their framing, its records fill a cached block.
constexpr std::size_t most_to_encrypt = 112UZ * 1024;

/// A peer can have alerts queued for it without ever reading them.
constexpr std::size_t most_unsent = 1024UZ * 1024;

/// `SSL_get_error` would take another call's error for its own. Looking costs less than clearing.
void clear_errors() noexcept {
  if (ERR_peek_error() != 0) ERR_clear_error();
}

template <class F>
std::string print(F print_to) {
  const Owned<BIO> text = own(BIO_new(BIO_s_mem()));
  print_to(text.get());
  char* data = nullptr;
  const long size = BIO_get_mem_data(text.get(), &data);
  return {data, data + size};
}

}  // namespace

const BIO_METHOD* OpenSslSession::memory_method() {
  static const BIO_METHOD* const method = [] {
    BIO_METHOD* made = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "gyre");
    BIO_meth_set_read_ex(made, [](BIO* bio, char* out, std::size_t room, std::size_t* size) {
      std::string_view& records = static_cast<OpenSslSession*>(BIO_get_data(bio))->records_;
      *size = records.copy(out, room);
      records.remove_prefix(*size);
      BIO_clear_retry_flags(bio);
      if (*size == 0) BIO_set_retry_read(bio);
      return *size > 0 ? 1 : 0;
    });
    BIO_meth_set_write_ex(made, [](BIO* bio, const char* bytes, std::size_t size, std::size_t* taken) {
      static_cast<OpenSslSession*>(BIO_get_data(bio))->unsent_.append({bytes, size});
      *taken = size;
      return 1;
    });
    BIO_meth_set_ctrl(made,
                      [](BIO*, int command, long, void*) { return command == BIO_CTRL_FLUSH ? 1L : 0L; });
    return made;
  }();
  return method;
}

OpenSslSession::OpenSslSession(Owned<SSL> ssl, std::shared_ptr<const void> keep_alive)
    : keep_alive_(std::move(keep_alive)), ssl_(std::move(ssl)) {
  BIO* memory = own(BIO_new(memory_method())).release();
  BIO_set_data(memory, this);
  BIO_set_init(memory, 1);
  SSL_set_bio(ssl_.get(), memory, memory);
}

// The handshake.

Future<Transport> OpenSslSession::handshake(Context context, Transport transport,
                                            std::unique_ptr<OpenSslSession> session, Duration limit,
                                            std::string name) {
  const Result<> outcome = co_await session->run_handshake(context, transport).timeout(limit).result();
  if (!outcome) {
    co_return Error(outcome.error().code(),
                    fmt::format("TLS handshake with {}: {}", name, outcome.error().what()));
  }
  transport.tls = std::move(session);
  co_return std::move(transport);
}

/// Each step takes up to milliseconds of computation, so it runs on a pool, and the loop serves others.
Future<> OpenSslSession::run_handshake(Context context, Transport& transport) {
  const BlockingOptions off_the_loop = on_own_pool(context, OwnPool::tls);
  const auto broken = [](int error) { return Error(Errc::closed, std::system_category().message(error)); };
  AwaitedDescriptor socket(context, std::move(transport.descriptor), {.read = true});
  bool needs_input = SSL_is_server(ssl_.get()) != 0;
  for (bool is_done = false; !is_done; needs_input = true) {
    while (needs_input && unread_.empty()) {
      co_await socket.until({.read = true});
      const Buffer buffer(most_to_receive);
      const Transfer received = receive_from(socket.descriptor(), buffer.room());
      if (received.status == Status::failed) throw broken(received.error);
      if (received.status == Status::done && received.size == 0) {
        throw Error(Errc::closed, "the peer closed the connection");
      }
      unread_.append({buffer.room().data(), received.size});
    }
    is_done = co_await context.execute_blocking([this] { return advance_handshake(); }, off_the_loop);
    while (has_unsent()) {
      const Transfer sent = send_unsent(socket.descriptor());
      if (input_ == Input::failed) break;  // it was the alert, which is a courtesy
      if (sent.status == Status::failed) throw broken(sent.error);
      if (has_unsent()) co_await socket.until({.write = true});
    }
    if (input_ == Input::failed) throw Error(Errc::tls, failure_);
  }
  transport.descriptor = socket.take_descriptor().value();
}

/// True once it is complete.
bool OpenSslSession::advance_handshake() {
  records_ = unread_.view();
  clear_errors();
  const int outcome = SSL_do_handshake(ssl_.get());
  if (outcome != 1 && SSL_get_error(ssl_.get(), outcome) != SSL_ERROR_WANT_READ) {
    note_failure();
    const long verdict = SSL_get_verify_result(ssl_.get());
    if (verdict != X509_V_OK && SSL_get_verify_mode(ssl_.get()) != SSL_VERIFY_NONE) {
      failure_ += fmt::format(": {}", X509_verify_cert_error_string(verdict));
    }
  }
  unread_.consume(unread_.size() - std::exchange(records_, {}).size());
  return outcome == 1;
}

void OpenSslSession::note_failure() noexcept {
  input_ = Input::failed;
  failure_ = take_openssl_error();
}

// Input.

bool OpenSslSession::has_input() const noexcept {
  return input_ == Input::open ? !unread_.empty() || SSL_pending(ssl_.get()) > 0 : !has_told_end_;
}

Transfer OpenSslSession::receive(int socket, std::span<char> buffer) noexcept {
  std::size_t size = 0;
  if (input_ == Input::open && has_input()) {
    records_ = unread_.view();
    size = decrypt(buffer);
    unread_.consume(unread_.size() - std::exchange(records_, {}).size());
  } else if (input_ == Input::open) {
    const Buffer records(most_to_receive);
    const Transfer received = receive_from(socket, records.room());
    if (received.status != Status::done) return received;
    if (received.size == 0) input_ = Input::cut_short;
    records_ = {records.room().data(), received.size};
    size = decrypt(buffer);
    unread_.append(std::exchange(records_, {}));
  }
  // What came before an ending is delivered first.
  if (size > 0) return {.status = Status::done, .size = size};
  if (input_ == Input::open) return {.status = Status::would_block};
  has_told_end_ = true;
  return {.status = input_ == Input::failed ? Status::failed : Status::done};
}

std::size_t OpenSslSession::decrypt(std::span<char> buffer) noexcept {
  std::size_t size = 0;
  clear_errors();
  while (size < buffer.size() && (!records_.empty() || SSL_pending(ssl_.get()) > 0)) {
    std::size_t more = 0;
    if (SSL_read_ex(ssl_.get(), buffer.data() + size, buffer.size() - size, &more) != 1) {
      const int error = SSL_get_error(ssl_.get(), 0);
      if (error == SSL_ERROR_ZERO_RETURN) {
        input_ = Input::ended;
      } else if (error != SSL_ERROR_WANT_READ) {
        note_failure();
      }
      break;
    }
    size += more;
  }
  if (unsent_.size() > most_unsent) {
    input_ = Input::failed;
    failure_ = "the peer does not read TLS's own messages";
  }
  return size;
}

// Output.

Transfer OpenSslSession::send(int socket, std::string_view first, std::string_view second) noexcept {
  Transfer outcome{.status = Status::would_block};
  while (true) {
    if (has_unsent()) {
      const Transfer sent = send_unsent(socket);
      if (sent.status == Status::failed) return sent;
      if (sent.status == Status::done) outcome.status = Status::done;
    }
    if (has_unsent() || (first.empty() && second.empty())) return outcome;

    const std::string_view from_first = first.substr(0, most_to_encrypt);
    const std::string_view from_second = second.substr(0, most_to_encrypt - from_first.size());
    const std::size_t size = from_first.size() + from_second.size();
    static_cast<void>(unsent_.reserve(size + size / 64));  // so that the queue need not grow by steps
    if (!encrypt(from_first) || !encrypt(from_second)) return {.status = Status::failed};
    first.remove_prefix(from_first.size());
    second.remove_prefix(from_second.size());
    outcome = {.status = Status::done, .size = outcome.size + size};
  }
}

bool OpenSslSession::encrypt(std::string_view bytes) noexcept {
  if (input_ == Input::failed) return false;
  std::size_t taken = 0;
  if (bytes.empty() || SSL_write_ex(ssl_.get(), bytes.data(), bytes.size(), &taken) == 1) return true;
  note_failure();
  return false;
}

Transfer OpenSslSession::send_unsent(int socket) noexcept {
  const Transfer sent = send_to(socket, unsent_.view());
  unsent_.consume(sent.size);
  return sent;
}

void OpenSslSession::end_output() noexcept {
  // After a fatal error, OpenSSL forbids the call. Only a second call would wait for the peer's own.
  if (std::exchange(has_ended_output_, true) || input_ == Input::failed) return;
  SSL_shutdown(ssl_.get());
  clear_errors();
}

net::TlsInfo OpenSslSession::info() const {
  net::TlsInfo info;
  if (SSL_version(ssl_.get()) >= TLS1_3_VERSION) info.version = net::TlsVersion::v1_3;
  const unsigned char* protocol = nullptr;
  unsigned size = 0;
  SSL_get0_alpn_selected(ssl_.get(), &protocol, &size);
  info.protocol.assign(protocol, protocol + size);
  if (const char* name = SSL_get_servername(ssl_.get(), TLSEXT_NAMETYPE_host_name)) info.server_name = name;
  if (X509* peer = SSL_get0_peer_certificate(ssl_.get())) {
    info.peer_subject =
        print([&](BIO* text) { X509_NAME_print_ex(text, X509_get_subject_name(peer), 0, XN_FLAG_RFC2253); });
    info.peer_certificate = print([&](BIO* text) { PEM_write_bio_X509(text, peer); });
  }
  return info;
}

}  // namespace gyre::detail
