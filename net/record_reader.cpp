#include <gyre/net/record_reader.hpp>

#include <net/byte_queue.hpp>
#include <net/stream.hpp>

#include <fmt/format.h>

namespace gyre {
namespace detail {
namespace {

using Record = std::optional<net::Bytes>;

/// Where the first record lies in what has been read.
struct Cut {
  bool is_whole = false;
  std::uint64_t size = 0;  ///< The least that it can be, unless it is whole.
  std::size_t start = 0;
  std::size_t end = 0;       ///< With whatever marks its end.
  std::size_t preamble = 0;  ///< How much at the front does not begin a record.
};

// The rules. `searched` bytes were there at the last try, which keeps a long record from being quadratic.

struct Line {
  Cut operator()(std::string_view input, std::size_t searched, bool has_ended) const noexcept {
    constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
    const std::size_t start = is_first && input.starts_with(byte_order_mark) ? byte_order_mark.size() : 0;
    const std::size_t feed = std::min(input.find('\n', searched), input.size());
    const bool is_marked = feed < input.size();
    const bool drops_return = feed > start && input[feed - 1] == '\r' && (is_marked || !has_ended);
    return {.is_whole = is_marked || (has_ended && feed > start),
            .size = feed - start - (drops_return ? 1 : 0),
            .start = start,
            .end = is_marked ? feed + 1 : feed,
            .preamble = start};
  }

  bool is_first;
};

struct Delimited {
  Cut operator()(std::string_view input, std::size_t searched, bool /*has_ended*/) const noexcept {
    const std::size_t overlap = delimiter.size() - 1;
    const std::size_t at = input.find(delimiter, searched - std::min(searched, overlap));
    if (at == std::string_view::npos) return {.size = input.size() - std::min(input.size(), overlap)};
    return {.is_whole = true, .size = at, .end = at + delimiter.size()};
  }

  std::string delimiter;
};

struct Sized {
  Cut operator()(std::string_view input, std::size_t /*searched*/, bool /*has_ended*/) const noexcept {
    return {.is_whole = input.size() >= size, .size = size, .end = size};
  }

  std::size_t size;
};

struct Prefixed {
  Cut operator()(std::string_view input, std::size_t /*searched*/, bool /*has_ended*/) const noexcept {
    if (input.size() < prefix.size) return {};
    std::uint64_t size = 0;
    for (std::size_t index = 0; index < prefix.size; ++index) {
      const std::size_t at = prefix.order == std::endian::big ? index : prefix.size - 1 - index;
      size = size << 8U | static_cast<unsigned char>(input[at]);
    }
    return {.is_whole = input.size() - prefix.size >= size,
            .size = size,
            .start = prefix.size,
            .end = prefix.size + static_cast<std::size_t>(size)};
  }

  net::LengthPrefix prefix;
};

}  // namespace

class RecordState : public std::enable_shared_from_this<RecordState> {
 public:
  RecordState(net::Reader source, std::size_t max_size) : source_(std::move(source)), max_size_(max_size) {}

  /// Throws on the wrong thread. False if the context has ended.
  [[nodiscard]] bool check_caller() const { return stream_of(source_).check_caller("a RecordReader"); }
  [[nodiscard]] bool is_at_start() const noexcept { return is_at_start_; }

  template <class Rule>
  Future<Record> next(Rule rule) {
    if (is_waiting_)
      return Error(Errc::invalid_argument, stream_of(source_).describe() + " is being read already");
    if (!is_about_to_yield()) {
      if (std::optional<Result<Record>> found = try_take(rule, 0)) return std::move(*found);
    }
    return wait(shared_from_this(), std::move(rule));
  }

  net::Bytes take_rest() {
    if (is_waiting_) throw Error(Errc::invalid_argument, "take_rest: a record is being waited for");
    return net::Bytes(std::exchange(buffer_, {}).view());
  }

 private:
  /// A coroutine that yields on a ready future drops its value if it is cancelled meanwhile. So near that
  /// point, the yield comes before the record is taken.
  static bool is_about_to_yield() noexcept { return this_thread.ready_awaits_left < 2; }

  /// None if it needs more input.
  template <class Rule>
  std::optional<Result<Record>> try_take(const Rule& rule, std::size_t searched) {
    const std::string_view input = buffer_.view();
    const Cut cut = rule(input, searched, has_ended_);
    if (cut.size > max_size_)
      return fail(Errc::overloaded, fmt::format("has a record of more than {} bytes", max_size_));
    if (cut.is_whole) {
      Record record(std::in_place, input.substr(cut.start, static_cast<std::size_t>(cut.size)));
      buffer_.consume(cut.end);
      is_at_start_ = false;
      return Result<Record>(std::move(record));
    }
    if (!has_ended_) return std::nullopt;
    if (input.size() == cut.preamble) return Result<Record>(Record());
    return fail(Errc::truncated, fmt::format("ended {} bytes into a record", input.size()));
  }

  [[nodiscard]] Result<Record> fail(Errc code, std::string_view what) const {
    return Error(code, fmt::format("{} {}", stream_of(source_).describe(), what));
  }

  template <class Rule>
  static Future<Record> wait(std::shared_ptr<RecordState> self, Rule rule) {
    self->is_waiting_ = true;
    const auto stop_waiting = [](RecordState* state) { state->is_waiting_ = false; };
    const std::unique_ptr<RecordState, decltype(stop_waiting)> waiting(self.get());
    if (is_about_to_yield()) {
      this_thread.ready_awaits_left = 0;
      co_await Future<>();
    }
    for (std::size_t searched = 0;;) {
      if (std::optional<Result<Record>> found = self->try_take(rule, searched)) co_return std::move(*found);
      searched = self->buffer_.size();
      const Result<Record> piece = co_await self->source_.read().result();
      if (!piece) co_return piece.error();
      self->has_ended_ = !piece.value();
      if (const Record& bytes = piece.value()) self->buffer_.append(*bytes);
    }
  }

  net::Reader source_;
  std::size_t max_size_;
  ByteQueue buffer_;
  bool is_at_start_ = true;
  bool is_waiting_ = false;
  bool has_ended_ = false;
};

}  // namespace detail

namespace net {
namespace {

/// Null if its context has ended.
detail::RecordState* usable(const std::shared_ptr<detail::RecordState>& state) {
  if (!state) detail::throw_moved_from("RecordReader");
  return state->check_caller() ? state.get() : nullptr;
}

}  // namespace

RecordReader::RecordReader(Reader source, std::size_t max_size)
    : state_(std::make_shared<detail::RecordState>(std::move(source), max_size)) {}

Future<std::optional<Bytes>> RecordReader::line() const {
  if (usable(state_) == nullptr) return detail::closed_error();
  return state_->next(detail::Line{.is_first = state_->is_at_start()});
}

Future<std::optional<Bytes>> RecordReader::until(std::string_view delimiter) const {
  if (usable(state_) == nullptr) return detail::closed_error();
  if (delimiter.empty()) return Error(Errc::invalid_argument, "until: the delimiter is empty");
  return state_->next(detail::Delimited{.delimiter = std::string(delimiter)});
}

Future<std::optional<Bytes>> RecordReader::exactly(std::size_t size) const {
  if (usable(state_) == nullptr) return detail::closed_error();
  return state_->next(detail::Sized{.size = size});
}

Future<std::optional<Bytes>> RecordReader::frame(LengthPrefix prefix) const {
  if (usable(state_) == nullptr) return detail::closed_error();
  if (prefix.size < 1 || prefix.size > sizeof(std::uint64_t)) {
    return Error(Errc::invalid_argument, "frame: a length has 1 to 8 bytes");
  }
  return state_->next(detail::Prefixed{.prefix = prefix});
}

Bytes RecordReader::take_rest() const { return usable(state_) != nullptr ? state_->take_rest() : Bytes(); }

}  // namespace net
}  // namespace gyre
