#include <http/websocket/frame.hpp>

#include <runtime/text.hpp>

#include <algorithm>
#include <cstring>

namespace gyre::detail::websocket {
namespace {

using http::CloseStatus;
using Step = FrameDecoder::Step;

// The first byte of a header.
constexpr unsigned last_bit = 0x80;
constexpr unsigned reserved_bits = 0x70;
constexpr unsigned opcode_bits = 0x0f;

// The second.
constexpr unsigned mask_bit = 0x80;
constexpr unsigned length_bits = 0x7f;
constexpr unsigned length_in_2_bytes = 126;
constexpr unsigned length_in_8_bytes = 127;

constexpr std::size_t longest_header = 14;

constexpr bool is_control(Opcode opcode) noexcept { return opcode >= Opcode::close; }

/// How many bytes the shortest form of a length takes after the header's first two.
constexpr std::size_t extra_length_bytes(std::uint64_t length) noexcept {
  if (length < length_in_2_bytes) return 0;
  return length <= UINT16_MAX ? 2 : 8;
}

std::uint64_t read_big_endian(std::string_view bytes) noexcept {
  std::uint64_t number = 0;
  for (const char byte : bytes) number = number << 8 | static_cast<unsigned char>(byte);
  return number;
}

char* write_big_endian(char* out, std::uint64_t number, std::size_t width) noexcept {
  while (width-- > 0) *out++ = static_cast<char>(number >> (8 * width));
  return out;
}

char* write_start(char* out, Opcode opcode, std::size_t length, Role sender) noexcept {
  const std::size_t extra = extra_length_bytes(length);
  const std::size_t marker = extra == 2 ? length_in_2_bytes : length_in_8_bytes;
  *out++ = static_cast<char>(last_bit | static_cast<unsigned>(opcode));
  *out++ = static_cast<char>((sender == Role::client ? mask_bit : 0) | (extra == 0 ? length : marker));
  return write_big_endian(out, length, extra);
}

/// Masks or unmasks `bytes` into `out`, which may be where they are, and gives the end.
char* copy_masked(char* out, std::string_view bytes, Mask mask) noexcept {
  const std::uint64_t wide_mask = std::bit_cast<std::uint32_t>(mask) * std::uint64_t{0x1'0000'0001};
  std::size_t done = 0;
  // Loading a whole run before storing it lets the compiler use vectors, though the two may be one.
  const auto copy_runs = [&](auto run) {
    for (; bytes.size() - done >= sizeof run; done += sizeof run) {
      std::memcpy(run.data(), bytes.data() + done, sizeof run);
      for (std::uint64_t& word : run) word ^= wide_mask;
      std::memcpy(out + done, run.data(), sizeof run);
    }
  };
  copy_runs(std::array<std::uint64_t, 4>());
  copy_runs(std::array<std::uint64_t, 1>());
  for (; done < bytes.size(); ++done) out[done] = static_cast<char>(bytes[done] ^ mask[done % mask.size()]);
  return out + done;
}

Step violation(std::uint16_t close_code, std::string_view what) noexcept {
  return {.kind = Step::Kind::violation, .close_code = close_code, .bytes = what};
}

Step checked(Opcode opcode, std::string_view payload, Buffer block) noexcept {
  if (opcode == Opcode::text && !is_utf8(payload)) {
    return violation(CloseStatus::invalid_text, "a text message is not UTF-8");
  }
  if (opcode == Opcode::close && !payload.empty()) {
    if (payload.size() < 2 || !is_sendable(static_cast<int>(read_big_endian(payload.substr(0, 2))))) {
      return violation(CloseStatus::protocol_error, "a close frame has no valid code");
    }
    if (!is_utf8(payload.substr(2))) {
      return violation(CloseStatus::invalid_text, "the reason in a close frame is not UTF-8");
    }
  }
  return {.kind = Step::Kind::complete, .opcode = opcode, .bytes = payload, .block = std::move(block)};
}

}  // namespace

void write_frame(ByteQueue& output, Opcode opcode, std::string_view payload, Role sender) {
  char* out = write_start(output.reserve(longest_header + payload.size()), opcode, payload.size(), sender);
  if (sender == Role::server) return output.commit(copy_bytes(out, payload));
  const Mask mask = random_mask();
  output.commit(copy_masked(std::ranges::copy(mask, out).out, payload, mask));
}

void write_header(ByteQueue& output, Opcode opcode, std::size_t payload_size) {
  output.commit(write_start(output.reserve(longest_header), opcode, payload_size, Role::server));
}

std::string close_payload(const CloseStatus& status) {
  if (status.code == CloseStatus::no_code) return {};
  std::string payload = "##" + status.reason;
  write_big_endian(payload.data(), static_cast<std::uint64_t>(status.code), 2);
  return payload;
}

CloseStatus close_status(std::string_view payload) {
  if (payload.empty()) return {.code = CloseStatus::no_code};
  return {.code = static_cast<int>(read_big_endian(payload.substr(0, 2))),
          .reason = std::string(payload.substr(2))};
}

struct FrameDecoder::Header {
  /// None if `input` ends before the length does. The mask may yet be missing.
  static std::optional<Header> read(std::string_view input) noexcept {
    if (input.size() < 2) return std::nullopt;
    const auto first = static_cast<unsigned char>(input[0]);
    const auto second = static_cast<unsigned char>(input[1]);
    Header header{.length = second & length_bits,
                  .opcode = static_cast<Opcode>(first & opcode_bits),
                  .is_last = (first & last_bit) != 0,
                  .is_masked = (second & mask_bit) != 0,
                  .has_reserved_bits = (first & reserved_bits) != 0};
    if (header.length < length_in_2_bytes) return header;
    header.extra_length_bytes = header.length == length_in_2_bytes ? 2 : 8;
    if (input.size() < 2 + header.extra_length_bytes) return std::nullopt;
    header.length = read_big_endian(input.substr(2, header.extra_length_bytes));
    return header;
  }

  [[nodiscard]] std::size_t size() const noexcept {
    return 2 + extra_length_bytes + (is_masked ? sizeof(Mask) : 0);
  }

  std::uint64_t length;
  std::size_t extra_length_bytes = 0;
  Opcode opcode;
  bool is_last;
  bool is_masked;
  bool has_reserved_bits;
};

/// Null if there is none.
inline const char* FrameDecoder::fault_in(const Header& header) const noexcept {
  if (header.has_reserved_bits) return "a frame has a reserved bit set";
  if (header.is_masked != expects_mask_) {
    return expects_mask_ ? "a client's frame is not masked" : "a server's frame is masked";
  }
  if (header.extra_length_bytes != extra_length_bytes(header.length) || header.length > INT64_MAX) {
    return "the length of a frame is not in its proper form";
  }
  if (header.opcode > (is_control(header.opcode) ? Opcode::pong : Opcode::binary)) {
    return "a frame has an unknown opcode";
  }
  if (is_control(header.opcode)) {
    if (!header.is_last) return "a control frame is fragmented";
    return header.length > longest_control_payload ? "a control frame has more than 125 bytes" : nullptr;
  }
  const bool is_in_message = opcode_ != Opcode::continuation;
  if (is_in_message == (header.opcode == Opcode::continuation)) return nullptr;
  return is_in_message ? "a message begins inside another" : "a fragment belongs to no message";
}

Step FrameDecoder::next(std::span<char>& input, bool wants_messages) {
  while (!input.empty()) {
    if (missing_ == 0) {
      if (std::optional<Step> step = begin_frame(input, wants_messages)) return std::move(*step);
    } else if (!wants_messages) {
      return {.kind = Step::Kind::unwanted};
    }
    gather(input);
    if (missing_ == 0 && is_last_) {
      const std::string_view payload(block_.room().data(), std::exchange(size_, 0));
      return checked(std::exchange(opcode_, Opcode::continuation), payload, std::exchange(block_, Buffer(0)));
    }
  }
  return {.kind = Step::Kind::incomplete};
}

/// None if the frame's payload is to be gathered.
inline std::optional<Step> FrameDecoder::begin_frame(std::span<char>& input, bool wants_messages) {
  const std::optional<Header> header = Header::read({input.data(), input.size()});
  if (!header) return Step{.kind = Step::Kind::incomplete};
  if (const char* fault = fault_in(*header)) return violation(CloseStatus::protocol_error, fault);
  const bool is_data = !is_control(header->opcode);
  if (is_data && header->length > max_message_ - size_) {
    return violation(CloseStatus::too_large, "a message is larger than the limit");
  }
  if (input.size() < header->size()) return Step{.kind = Step::Kind::incomplete};
  if (is_data && !wants_messages) return Step{.kind = Step::Kind::unwanted};

  const auto length = static_cast<std::size_t>(header->length);
  const std::span<char> rest = input.subspan(header->size());
  Mask mask{};
  if (header->is_masked) std::memcpy(mask.data(), rest.data() - mask.size(), mask.size());
  if (header->is_last && header->opcode != Opcode::continuation && rest.size() >= length) {
    const std::string_view payload(rest.data(), length);
    if (header->is_masked) copy_masked(rest.data(), payload, mask);
    input = rest.subspan(length);
    return checked(header->opcode, payload, Buffer(0));
  }
  if (!is_data) return Step{.kind = Step::Kind::incomplete};

  input = rest;
  if (header->opcode != Opcode::continuation) opcode_ = header->opcode;
  missing_ = length;
  mask_ = mask;
  is_last_ = header->is_last;
  return std::nullopt;
}

void FrameDecoder::gather(std::span<char>& input) {
  const std::size_t count = std::min(missing_, input.size());
  if (count == 0) return;
  if (block_.room().size() - size_ < count) {
    constexpr std::size_t growth = 4;
    Buffer larger(std::min(growth * (size_ + count), is_last_ ? size_ + missing_ : max_message_));
    std::ranges::copy(block_.room().first(size_), larger.room().data());
    block_ = std::move(larger);
  }
  copy_masked(block_.room().data() + size_, {input.data(), count}, mask_);
  std::ranges::rotate(mask_, mask_.begin() + static_cast<std::ptrdiff_t>(count % mask_.size()));
  input = input.subspan(count);
  size_ += count;
  missing_ -= count;
}

}  // namespace gyre::detail::websocket
