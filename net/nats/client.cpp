#include <net/nats/client.hpp>

#include <net/nats/close_on_exec.hpp>
#include <net/nats/credentials_file.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <mutex>

// Before 3.13 the client exports the function behind its `SendMsg`, but does not declare it. It is the same
// in each of those releases. Their only other way to write now is a flush, whose ping slows a request by a
// quarter.
#if NATS_VERSION_NUMBER < 0x030D00
// NOLINTBEGIN(readability-identifier-naming, misc-use-anonymous-namespace)
extern "C" natsStatus natsConn_publish(natsConnection*, natsMsg*, const char* reply_subject, bool at_once);
static natsStatus natsConnection_SendMsg(natsConnection* connection, natsMsg* message) {
  return natsConn_publish(connection, message, nullptr, true);
}
// NOLINTEND(readability-identifier-naming, misc-use-anonymous-namespace)
#endif

namespace gyre::detail::nats {
namespace {

using namespace std::chrono_literals;

std::error_code code_of(natsStatus status) noexcept {
  switch (status) {
    case NATS_TIMEOUT: return Errc::timeout;
    case NATS_CONNECTION_CLOSED: return Errc::closed;
    case NATS_NO_SERVER: return std::make_error_code(std::errc::connection_refused);
    case NATS_CONNECTION_AUTH_FAILED:
    case NATS_NOT_PERMITTED: return std::make_error_code(std::errc::permission_denied);
    case NATS_INVALID_ARG: return Errc::invalid_argument;
    default: return std::make_error_code(std::errc::protocol_error);
  }
}

void set_credentials(natsOptions* options, const Settings& settings) {
  if (!settings.user.empty())
    check(natsOptions_SetUserInfo(options, settings.user.c_str(), settings.password.c_str()));
  if (!settings.token.empty()) check(natsOptions_SetToken(options, settings.token.c_str()));
  if (!settings.credentials_file.empty()) check(use_credentials_file(*options, settings.credentials_file));
}

void set_tls(natsOptions* options, const gyre::nats::TlsOptions& tls) {
  if (tls.required) check(natsOptions_SetSecure(options, true));
  if (!tls.ca_file.empty()) check(natsOptions_LoadCATrustedCertificates(options, tls.ca_file.c_str()));
  if (!tls.key_file.empty())
    check(natsOptions_LoadCertificatesChain(options, tls.certificate_file.c_str(), tls.key_file.c_str()));
  if (!tls.server_name.empty()) check(natsOptions_SetExpectedHostname(options, tls.server_name.c_str()));
}

natsStatus pass_as_message(natsStatus (*call)(natsConnection*, natsMsg*), natsConnection& connection,
                           const Outgoing& outgoing, MessageBin& bin) {
  const auto& [subject, reply_subject, field, payload] = outgoing;
  natsMsg* message = nullptr;
  natsStatus status =
      natsMsg_Create(&message, subject, reply_subject, payload.data(), static_cast<int>(payload.size()));
  if (status != NATS_OK) return status;
  if (*field.value != '\0') status = natsMsgHeader_Set(message, field.name, field.value);
  if (status == NATS_OK) status = call(&connection, message);
  bin.add(OwnedMessage(message));
  return status;
}

}  // namespace

void MessageBin::add(OwnedMessage message) {
  constexpr std::size_t bytes_beside_payload = 256;
  constexpr std::size_t most_bytes = 64UZ << 10U;
  bytes_ += bytes_beside_payload + payload_of(*message).size();
  messages_.push_back(std::move(message));
  if (bytes_ < most_bytes) return;
  messages_.clear();
  bytes_ = 0;
}

// Opening the client makes the whole process ignore SIGPIPE, which is the host's to decide. So that is
// undone, and the signal is blocked on this thread instead, and thereby on each that the client starts from
// it.
ClientThread::ClientThread() {
  sigset_t blocked;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGPIPE);
  ::pthread_sigmask(SIG_BLOCK, &blocked, nullptr);

  static std::once_flag opened;
  std::call_once(opened, [] {
    struct sigaction hosts{};
    ::sigaction(SIGPIPE, nullptr, &hosts);
    nats_Open(-1);  // a failure shows in the next call
    ::sigaction(SIGPIPE, &hosts, nullptr);
  });
}

std::string describe(natsStatus status) {
  natsStatus last = NATS_OK;
  const char* detail = nats_GetLastError(&last);
  if (last != status || detail == nullptr || *detail == '\0') return natsStatus_GetText(status);
  // It opens with its place in the client's source, as in "(conn.c:123): ".
  std::string_view text = detail;
  if (const std::size_t end = text.find("): "); text.starts_with('(') && end != std::string_view::npos)
    text.remove_prefix(end + 3);
  return std::string(text);
}

void check(natsStatus status) {
  if (status != NATS_OK) throw Error(code_of(status), describe(status));
}

std::string last_complaint(natsConnection& connection) {
  const char* text = nullptr;
  return natsConnection_GetLastError(&connection, &text) != NATS_OK ? text : "";
}

std::int64_t to_milliseconds(Duration duration) noexcept {
  return std::max(1ms, std::chrono::ceil<std::chrono::milliseconds>(std::chrono::nanoseconds(duration)))
      .count();
}

OwnedOptions make_options(const Settings& settings, std::span<const ServerUrl> servers) {
  natsOptions* options = nullptr;
  check(natsOptions_Create(&options));
  OwnedOptions owned(options);

  std::vector<std::string> urls(servers.size());
  std::vector<const char*> pointers(servers.size());
  std::ranges::transform(servers, urls.begin(), &ServerUrl::text);
  std::ranges::transform(urls, pointers.begin(), [](const std::string& url) { return url.c_str(); });
  check(natsOptions_SetServers(options, pointers.data(), static_cast<int>(pointers.size())));
  check(natsOptions_SetTimeout(options, to_milliseconds(settings.server_timeout)));
  check(natsOptions_SetWriteDeadline(options, to_milliseconds(settings.server_timeout)));
  set_credentials(options, settings);
  set_tls(options, settings.tls);
  return owned;
}

OwnedConnection connect(natsOptions& options) {
  natsConnection* connection = nullptr;
  constexpr int most_tries = 6;
  natsStatus status = NATS_OK;
  for (int tries = 0; tries < most_tries; ++tries) {
    status = natsConnection_Connect(&connection, &options);
    if (!take_declined_nonce() || status == NATS_OK) break;
  }
  check(status);
  OwnedConnection owned(connection);
  close_on_exec(*owned);
  return owned;
}

std::size_t size_limit_of(natsConnection& connection) noexcept {
  return static_cast<std::size_t>(natsConnection_GetMaxPayload(&connection));
}

std::string place_of(natsConnection& connection) {
  std::array<char, 4096> buffer{};
  natsConnection_GetConnectedUrl(&connection, buffer.data(), buffer.size());
  const std::string_view url = buffer.data();
  return url.empty() ? "a server" : std::string(url.substr(url.find_last_of("@/") + 1));
}

std::vector<ServerUrl> discovered_servers(natsConnection& connection) {
  char** urls = nullptr;
  int count = 0;
  check(natsConnection_GetDiscoveredServers(&connection, &urls, &count));
  const Allocated<char*> list(urls);
  const std::vector<Allocated<char>> owned(urls, urls + count);
  std::vector<ServerUrl> servers;
  servers.reserve(owned.size());
  for (const auto& url : owned) servers.push_back(ServerUrl::parse(url.get()));
  return servers;
}

natsStatus publish(natsConnection& connection, const Outgoing& outgoing, MessageBin& bin) {
  const auto& [subject, reply_subject, field, payload] = outgoing;
  if (*field.value != '\0') return pass_as_message(natsConnection_PublishMsg, connection, outgoing, bin);
  const auto size = static_cast<int>(payload.size());
  const char* bytes = payload.data();  // NOLINT(bugprone-suspicious-stringview-data-usage)
  if (reply_subject == nullptr) return natsConnection_Publish(&connection, subject, bytes, size);
  return natsConnection_PublishRequest(&connection, subject, reply_subject, bytes, size);
}

natsStatus publish_at_once(natsConnection& connection, const Outgoing& outgoing, MessageBin& bin) {
  return pass_as_message(natsConnection_SendMsg, connection, outgoing, bin);
}

// A flush cannot stand in for this even on one connection: once any flush has timed out, the client takes
// its late answer for that of the next.
bool echoes(natsConnection& sender, natsConnection& receiver, std::string_view prefix, Duration limit) {
  static std::atomic<std::uint64_t> echoes_made = 0;
  const std::string subject = fmt::format("{}{}", prefix, ++echoes_made);
  natsSubscription* subscription = nullptr;
  if (natsConnection_SubscribeSync(&subscription, &receiver, subject.c_str()) != NATS_OK) return false;
  const OwnedSubscription owned(subscription);

  const auto deadline = std::chrono::steady_clock::now() + limit;
  natsStatus status = NATS_TIMEOUT;
  // Those that are sent before the subscription has spread are lost.
  for (auto wait = 2ms; status == NATS_TIMEOUT && std::chrono::steady_clock::now() < deadline;
       wait = std::min(2 * wait, 100ms)) {
    natsMsg* echo = nullptr;
    status = natsConnection_Publish(&sender, subject.c_str(), nullptr, 0);
    if (status == NATS_OK) status = natsSubscription_NextMsg(&echo, subscription, wait.count());
    natsMsg_Destroy(echo);
    if (natsConnection_Status(&sender) != NATS_CONN_STATUS_CONNECTED) break;
  }
  return status == NATS_OK;
}

std::string_view payload_of(natsMsg& message) noexcept {
  return {natsMsg_GetData(&message), static_cast<std::size_t>(natsMsg_GetDataLength(&message))};
}

std::vector<Field> fields_of(natsMsg& message) {
  const char** names = nullptr;
  int count = 0;
  const natsStatus status = natsMsgHeader_Keys(&message, &names, &count);
  if (status == NATS_NOT_FOUND) return {};
  if (status != NATS_OK)
    throw Error(std::make_error_code(std::errc::bad_message), "its headers are malformed");
  const Allocated<const char*> list(names);

  std::vector<Field> fields;
  for (const char* name : std::span(names, static_cast<std::size_t>(count))) {
    const char* value = nullptr;
    if (natsMsgHeader_Get(&message, name, &value) == NATS_OK) fields.push_back({name, value});
  }
  std::ranges::sort(fields, {}, [](const Field& field) { return std::string_view(field.name); });
  return fields;
}

}  // namespace gyre::detail::nats
