#include <tests/net/host.hpp>

using namespace std::string_literals;
using namespace support;
using gyre::Errc;
using gyre::Future;
using gyre::net::RecordReader;
using Record = std::optional<gyre::net::Bytes>;

namespace {

/// The records of `input`, and then the failure's message without the socket's name. It arrives in pieces of
/// `step` bytes.
template <class F>
Lines records_of(std::string_view input, std::size_t step, F next, std::size_t limit = 1000) {
  Host host;
  Client client(host.listen());
  const RecordReader reader(host.accepted(), limit);
  Future<Lines> all = host.context.spawn([&]() -> Future<Lines> {
    for (Lines records;;) {
      const gyre::Result<Record> record = co_await next(reader).result();
      if (!record) records.push_back(record.error().code().message());
      const Record bytes = record.value_or(std::nullopt);
      if (!bytes) co_return records;
      records.push_back(bytes->to_string());
    }
  });
  for (std::size_t at = 0; at < input.size() && !all.is_ready(); at += step) {
    client.send(input.substr(at, step));
    host.settle();
  }
  client.end_output();
  return all.get();
}

Future<Record> line(const RecordReader& reader) { return reader.line(); }

}  // namespace

TEST_CASE("records are the same however the input is split") {
  for (const std::size_t step : {1U, 2U, 5U, 1000U}) {
    CHECK(records_of("\xef\xbb\xbfone\r\n\ntw\ro\nlast", step, line) == Lines{"one", "", "tw\ro", "last"});
    CHECK(records_of("one\n", step, line) == Lines{"one"});
    CHECK(records_of("", step, line).empty());
    CHECK(records_of("\xef\xbb\xbf", step, line).empty());
    CHECK(records_of("a--b-c----d", step, [](const auto& reader) { return reader.until("--"); }) ==
          Lines{"a", "b-c", "", "truncated"});
    CHECK(records_of("abcdefg", step, [](const auto& reader) { return reader.exactly(3); }) ==
          Lines{"abc", "def", "truncated"});
    CHECK(records_of("\0\0\0\2hi\0\0\0\0\0\0\0\1!"s, step,
                     [](const auto& reader) { return reader.frame(); }) == Lines{"hi", "", "!"});
    const auto little = [](const auto& reader) {
      return reader.frame({.size = 2, .order = std::endian::little});
    };
    CHECK(records_of("\2\0hi\5\0cut"s, step, little) == Lines{"hi", "truncated"});
    CHECK(records_of("four\r\nfives\n", step, line, 4) == Lines{"four", "overloaded"});
  }
}

TEST_CASE("a record past the limit is refused before it has come") {
  Host host;
  Client client(host.listen());
  const RecordReader reader(host.accepted(), 100);
  client.send(std::string(8, '\xff'));
  CHECK(failure_of(host.context.spawn([&] { return reader.frame({.size = 8}); })).code() == Errc::overloaded);
  client.send(std::string(100, 'x'));
  CHECK(failure_of(host.context.spawn([&] { return reader.line(); })).code() == Errc::overloaded);
  CHECK(host.run([&] { return reader.take_rest().size(); }) == 108);
}

TEST_CASE("cancelling never loses a record") {
  Host host;
  Client client(host.listen());
  const RecordReader reader(host.accepted());
  constexpr int count = 5000;
  std::string input;
  for (int number = 0; number < count; ++number) input += std::to_string(number) + "\n";
  client.send(input);
  int next = 0;
  const auto read_on = [&]() -> Future<> {
    while (next < count && co_await reader.line() == std::to_string(next)) ++next;
    if (next < count) throw std::runtime_error("a record was lost");
  };
  host.run([&]() -> Future<> {
    while (next < count) {
      Future<> reading = read_on();
      reading.cancel();
      const gyre::Result<> outcome = co_await reading.result();
      if (!outcome && outcome.error().code() != Errc::cancelled) outcome.value();
      if (next < count && co_await reader.line() == std::to_string(next)) ++next;
    }
  });
  CHECK(next == count);
}
