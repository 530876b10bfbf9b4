#include "runtime/json/stack.hpp"
#include "runtime/json/storage.hpp"

#include <fmt/compile.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>

namespace gyre {
namespace json {
namespace {

constexpr std::size_t chunk = sizeof(Bytes);

// The most that one step writes: a chunk of text in which each byte becomes \u00XX, and punctuation.
constexpr std::size_t longest_step = (6 * chunk) + 8;

bool needs_escape(const void* bytes) noexcept {
  Bytes text;
  std::memcpy(&text, bytes, chunk);
  const auto found =
      std::bit_cast<std::array<std::uint64_t, 2>>((text < 0x20) | (text == '"') | (text == '\\'));
  return (found[0] | found[1]) != 0;
}

char* put(char* out, std::string_view text) noexcept {
  std::memcpy(out, text.data(), text.size());
  return out + text.size();
}

char* put_escaped(char* out, std::string_view text) {
  for (const char character : text) {
    const auto byte = static_cast<unsigned char>(character);
    if (byte >= 0x20 && byte != '"' && byte != '\\') [[likely]] {
      *out++ = character;
      continue;
    }
    switch (character) {
      case '"': out = put(out, "\\\""); break;
      case '\\': out = put(out, "\\\\"); break;
      case '\b': out = put(out, "\\b"); break;
      case '\f': out = put(out, "\\f"); break;
      case '\n': out = put(out, "\\n"); break;
      case '\r': out = put(out, "\\r"); break;
      case '\t': out = put(out, "\\t"); break;
      default: out = fmt::format_to(out, FMT_COMPILE("\\u{:04x}"), byte);
    }
  }
  return out;
}

char* put_short_text(char* out, const Cell& cell) {
  const std::string_view text = cell.text();
  if (needs_escape(&cell)) [[unlikely]] {
    *out = '"';
    out = put_escaped(out + 1, text);
  } else {
    std::memcpy(out, &cell, sizeof(Cell));
    *out = '"';
    out += 1 + text.size();
  }
  *out = '"';
  return out + 1;
}

// Without `nonnull`, GCC warns about a path through fmt 12 on which `out` is null.
[[gnu::nonnull]] char* put_real(char* out, double real) {
  char* end = fmt::format_to(out, FMT_COMPILE("{}"), real);
  // Without a point or an exponent, a reader would take it for an integer.
  const bool bare =
      std::all_of(out, end, [](char character) { return character != '.' && character != 'e'; });
  return bare ? put(end, ".0") : end;
}

// Gathers text on the stack, so that a step checks for room once and a small value is one append. The
// position is passed around because, as a member, it would be reloaded after each byte written.
class Writer {
 public:
  explicit Writer(std::string& target) noexcept : target_(target) {}

  // Each value is followed by a separator, which the end of its container or of the text takes back.
  void write(const Json& root) {
    char* out = buffer_.data();
    Open open{&root, &root + 1, false};
    for (;;) {
      out = make_room(out);
      if (open.next == open.end) {
        if (parents_.empty()) break;
        out[-1] = open.is_object ? '}' : ']';
        *out++ = ',';
        open = parents_.pop();
        continue;
      }
      if (open.is_object) {
        const Cell& key = cell_of(*open.next);
        if (key.tag() == Tag::erased) {
          open.next += key.size;
          continue;
        }
        out = make_room(put_text(out, key));
        *out++ = ':';
        ++open.next;
      }
      const Cell& cell = cell_of(*open.next++);
      if (cell.is_container() && cell.size != 0) {
        parents_.push(open);
        open = {cell.block->cells(), cell.block->cells() + cell.block->used, cell.tag() == Tag::object};
        *out++ = open.is_object ? '{' : '[';
      } else {
        out = put_leaf(out, cell);
        *out++ = ',';
      }
    }
    target_.append(buffer_.data(), static_cast<std::size_t>(out - 1 - buffer_.data()));
  }

 private:
  struct Open {
    const Json* next;
    const Json* end;
    bool is_object;
  };

  char* make_room(char* out) {
    if (out <= buffer_.data() + buffer_.size() - longest_step) [[likely]]
      return out;
    // The last byte stays, as it may be a separator that is yet to be taken back.
    target_.append(buffer_.data(), static_cast<std::size_t>(out - 1 - buffer_.data()));
    buffer_[0] = out[-1];
    return buffer_.data() + 1;
  }

  char* put_leaf(char* out, const Cell& cell) {
    switch (cell.tag()) {
      case Tag::null: return put(out, "null");
      case Tag::boolean: return cell.integer != 0 ? put(out, "true") : put(out, "false");
      case Tag::integer: return std::to_chars(out, out + longest_step, cell.integer).ptr;
      case Tag::large_integer: return std::to_chars(out, out + longest_step, cell.large_integer).ptr;
      case Tag::real: return put_real(out, cell.real);
      case Tag::array: return put(out, "[]");
      case Tag::object: return put(out, "{}");
      default: return put_text(out, cell);
    }
  }

  char* put_text(char* out, const Cell& cell) {
    return cell.is_short_text() ? put_short_text(out, cell) : put_long_text(out, cell.text());
  }

  // Kept out of line so that the path for short text stays small.
  [[gnu::noinline]] char* put_long_text(char* out, std::string_view text) {
    *out++ = '"';
    for (; text.size() > chunk; text.remove_prefix(chunk)) {
      const std::string_view part = text.substr(0, chunk);
      out = make_room(needs_escape(part.data()) ? put_escaped(out, part) : put(out, part));
    }
    // Long text has at least a chunk, so the rest is checked together with bytes already written.
    const char* last_chunk = text.data() + text.size() - chunk;
    out = needs_escape(last_chunk) ? put_escaped(out, text) : put(out, text);
    *out = '"';
    return out + 1;
  }

  std::string& target_;
  Stack<Open> parents_;
  std::array<char, 4096> buffer_;  // Clearing it would cost more than writing a small value.
};

}  // namespace
}  // namespace json

void Json::dump_to(std::string& out) const { json::Writer(out).write(*this); }

std::string Json::dump() const {
  std::string text;
  dump_to(text);
  return text;
}

}  // namespace gyre
