#pragma once

#include <http/body_reader.hpp>
#include <net/byte_queue.hpp>

#include <cstdint>
#include <optional>

namespace gyre::detail {

/// The status and headers of a response, while they are being put together.
class ResponseHead {
 public:
  /// What the `Connection` header has to say.
  enum class Persistence : std::uint8_t { implied, keep_alive, close, upgrade };

  explicit ResponseHead(int status = 200) noexcept : status_(static_cast<std::uint16_t>(status)) {}

  [[nodiscard]] std::uint16_t status() const noexcept { return status_; }
  void set_status(int status) noexcept { status_ = static_cast<std::uint16_t>(status); }

  /// The name and value have been checked.
  void set_field(std::string_view name, std::string_view value, bool replaces);

  /// Adds those of the valid `lines` whose names have not been set. None is a field that the server writes.
  void default_fields(std::string_view lines) {
    fields_.empty() ? fields_.append(lines) : add_missing(lines);
  }

  void remove_field(std::string_view name) noexcept;

  [[nodiscard]] bool allows_body() const noexcept {
    return status_ != 204 && status_ != 205 && status_ != 304;
  }
  [[nodiscard]] bool asks_to_close() const noexcept { return asks_to_close_; }

  /// What a `Content-Length` field was set to. It is not among the `field_lines`.
  [[nodiscard]] std::optional<std::uint64_t> promised_length() const noexcept {
    return has_length_ ? std::optional(length_) : std::nullopt;
  }
  [[nodiscard]] std::string_view field_lines() const noexcept { return fields_.view(); }

  void write_to(ByteQueue& output, Framing framing, Persistence persistence) const;

 private:
  bool note_servers_field(std::string_view name, std::string_view value, bool replaces) noexcept;
  void add_missing(std::string_view lines);
  void erase_fields(std::string_view name) noexcept;

  ByteQueue fields_;
  std::uint64_t length_ = 0;
  std::uint16_t status_;
  bool has_length_ = false;
  bool has_date_ = false;
  bool asks_to_close_ = false;
};

/// Such as "Not Found". Empty for a status that has none.
std::string_view reason_phrase(int status) noexcept;

}  // namespace gyre::detail
