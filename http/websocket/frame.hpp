#pragma once

// Frames as they stand on the wire (RFC 6455, section 5), for both sides.

#include <gyre/http/websocket.hpp>
#include <http/websocket/keys.hpp>
#include <net/byte_queue.hpp>

#include <span>

namespace gyre::detail::websocket {

/// A client masks what it sends, and a server does not.
enum class Role : bool { server, client };

enum class Opcode : std::uint8_t { continuation = 0, text = 1, binary = 2, close = 8, ping = 9, pong = 10 };

inline constexpr std::size_t longest_control_payload = 125;
inline constexpr std::size_t longest_close_reason = longest_control_payload - 2;

/// Whether `code` may stand in a close frame (section 7.4, and IANA's registry).
constexpr bool is_sendable(int code) noexcept {
  return (code >= 1000 && code <= 1003) || (code >= 1007 && code <= 1014) || (code >= 3000 && code <= 4999);
}

/// Appends one frame that is a whole message.
void write_frame(ByteQueue& output, Opcode opcode, std::string_view payload, Role sender);

/// As `write_frame` for a server, which then sends the payload itself.
void write_header(ByteQueue& output, Opcode opcode, std::size_t payload_size);

/// The payload of a close frame, which is empty for `no_code`.
std::string close_payload(const http::CloseStatus& status);

/// Of a payload that a decoder has passed.
http::CloseStatus close_status(std::string_view payload);

/// Turns input into whole messages and control frames, and checks them.
///
/// A message that lies in the input in one piece is unmasked where it is. Any other is put together in a
/// block that grows with what has arrived, whatever the headers promise.
class FrameDecoder {
 public:
  struct Step {
    enum class Kind : std::uint8_t {
      incomplete,  ///< It needs more input, behind what it has left.
      unwanted,    ///< A message comes next.
      complete,
      violation,  ///< It can go no further.
    };

    Kind kind;
    Opcode opcode = Opcode::continuation;
    std::uint16_t close_code = 0;  ///< For a violation.
    std::string_view bytes = {};   ///< The payload, or what the violation is.
    Buffer block{0};               ///< Where the payload lies, unless that is the input.
  };

  FrameDecoder(Role receiver, std::size_t max_message) noexcept
      : max_message_(max_message), expects_mask_(receiver == Role::server) {}

  /// Removes what it has read from the front of `input`.
  Step next(std::span<char>& input, bool wants_messages);

  /// The size so far of the message that it is putting together.
  [[nodiscard]] std::size_t gathered() const noexcept { return size_; }

  /// Frees that message.
  void clear() noexcept {
    block_ = Buffer(0);
    size_ = 0;
  }

 private:
  struct Header;

  [[nodiscard]] const char* fault_in(const Header& header) const noexcept;
  std::optional<Step> begin_frame(std::span<char>& input, bool wants_messages);
  void gather(std::span<char>& input);

  std::size_t max_message_;
  bool expects_mask_;

  // Of the message that is being put together.
  Opcode opcode_ = Opcode::continuation;  ///< While there is none.
  Buffer block_{0};
  std::size_t size_ = 0;

  // Of its latest frame.
  std::size_t missing_ = 0;
  Mask mask_{};  ///< Turned so that it starts at the next byte.
  bool is_last_ = false;
};

}  // namespace gyre::detail::websocket
