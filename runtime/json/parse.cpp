// simdjson checks the text and leaves a tape of 64-bit words, laid out as its doc/tape.md says. One pass
// over the tape builds the tree.
#include "runtime/json/parse.hpp"

#include "runtime/json/diagnose.hpp"
#include "runtime/json/object.hpp"
#include "runtime/json/stack.hpp"
#include "runtime/json/storage.hpp"

#include <fmt/format.h>
#include <simdjson.h>

#include <algorithm>
#include <array>
#include <bit>
#include <memory>

namespace gyre {
namespace json {
namespace {

using Parser = simdjson::dom::parser;

char kind_of(std::uint64_t word) noexcept { return static_cast<char>(word >> 56U); }

// Of an opening word or the root: the position after the closing word.
std::uint32_t end_of(std::uint64_t word) noexcept { return static_cast<std::uint32_t>(word); }

// For each length of short text, the bytes of the cell that it takes, and what the others hold.
struct Stencil {
  std::array<unsigned char, sizeof(Cell)> mask;
  std::array<unsigned char, sizeof(Cell)> rest;
};

constexpr auto stencils = [] {
  std::array<Stencil, Cell::short_capacity + 1> all{};
  for (std::size_t size = 0; size < all.size(); ++size) {
    all[size].rest.fill(short_text_padding);
    all[size].rest[0] = head_for_text(size);
    std::fill_n(all[size].rest.begin() + 1, size, 0);
    std::fill_n(all[size].mask.begin() + 1, size, 0xFF);
  }
  return all;
}();

class Builder {
 public:
  // No word needs more than a cell, and long strings no more than they took in the text.
  Builder(const simdjson::dom::document& document, std::size_t text_size) noexcept
      : tape_(document.tape.get()),
        strings_(reinterpret_cast<const char*>(document.string_buf.get())),
        arena_(((end_of(tape_[0]) - 2) * sizeof(Cell)) + text_size) {}

  // Fills a null `root`. Fails if the nesting is too deep.
  bool build(Json& root, std::size_t max_depth) {
    const std::uint64_t* word = tape_ + 1;
    Stack<Cell*> open;
    for (Json* next = &root;;) {
      const char kind = kind_of(*word);
      if (kind == '"') {
        set_text(cell_of(*next++), strings_ + (*word++ << 8U >> 8U));
      } else if (kind == '[' || kind == '{') {
        if (open.size() == max_depth) return false;
        Cell& container = cell_of(*next);
        open.push(&container);
        next = set_container(container, word++);
      } else if (kind == ']' || kind == '}') {
        Cell* container = open.pop();
        if (kind == '}' && container->size != 0) finish_object(*container);
        next = reinterpret_cast<Json*>(container) + 1;
        ++word;
      } else if (kind == 'r') {
        return true;
      } else {
        word = set_scalar(cell_of(*next++), word);
      }
    }
  }

 private:
  // Returns the word after the value.
  static const std::uint64_t* set_scalar(Cell& cell, const std::uint64_t* word) noexcept {
    const char kind = kind_of(*word);
    switch (kind) {
      case 'l': cell = Cell::of(Tag::integer, static_cast<std::int64_t>(word[1])); return word + 2;
      case 'u': cell = Cell::of(word[1]); return word + 2;
      case 'd':
        cell = Cell::of(Tag::real);
        cell.real = std::bit_cast<double>(word[1]);
        return word + 2;
      case 'n': return word + 1;
      default: cell = Cell::of(Tag::boolean, kind == 't' ? 1 : 0); return word + 1;
    }
  }

  void set_text(Cell& cell, const char* record) {
    std::uint32_t size = 0;
    std::memcpy(&size, record, sizeof(size));
    const char* text = record + sizeof(size);
    if (size > Cell::short_capacity) {
      set_long_text(cell, {text, size}, arena_);
      return;
    }
    // The string buffer is padded, so a whole cell can be loaded and the excess masked.
    const Stencil& stencil = stencils[size];
    Bytes bytes;
    std::memcpy(&bytes, text - 1, sizeof(bytes));
    bytes = (bytes & std::bit_cast<Bytes>(stencil.mask)) | std::bit_cast<Bytes>(stencil.rest);
    std::memcpy(static_cast<void*>(&cell), &bytes, sizeof(bytes));
  }

  // Gives the container null children, so that the tree can be freed at any point. Returns the first.
  Json* set_container(Cell& cell, const std::uint64_t* word) {
    const bool is_object = kind_of(*word) == '{';
    cell = Cell::of(is_object ? Tag::object : Tag::array);
    constexpr std::uint32_t saturated = 0xFFFFFF;
    const auto count = static_cast<std::uint32_t>(*word >> 32U) & saturated;
    if (count == 0) return nullptr;
    const std::uint32_t cells_each = is_object ? 2 : 1;
    cell.size = count != saturated ? count : count_cells(word) / cells_each;
    Block& block = set_block(cell, cell.size * cells_each, arena_);
    block.used = block.capacity;
    std::uninitialized_default_construct_n(block.cells(), block.used);
    return block.cells();
  }

  std::uint32_t count_cells(const std::uint64_t* word) const noexcept {
    const std::uint64_t* end = tape_ + end_of(*word) - 1;
    std::uint32_t count = 0;
    for (++word; word != end; ++count) {
      switch (kind_of(*word)) {
        case '[':
        case '{': word = tape_ + end_of(*word); break;
        case 'l':
        case 'u':
        case 'd': word += 2; break;
        default: ++word;
      }
    }
    return count;
  }

  const std::uint64_t* tape_;
  const char* strings_;
  Arena arena_;
};

simdjson::error_code parse_with(Parser& parser, std::string_view text, std::size_t max_depth, Json& root) {
  if (text.empty()) return simdjson::EMPTY;
  // simdjson does not count empty containers, so it gets some slack and the builder keeps the exact limit.
  const std::size_t depth = std::min(max_depth, text.size()) + 2;
  if (parser.capacity() == 0 || parser.max_depth() < depth) {
    const std::size_t capacity = std::max(parser.capacity(), simdjson::dom::MINIMAL_DOCUMENT_CAPACITY);
    if (const auto error = parser.allocate(capacity, std::bit_ceil(depth))) return error;
  }
  if (const auto error = parser.parse(text.data(), text.size()).error()) return error;
  const bool built = Builder(parser.doc, text.size()).build(root, max_depth);
  return built ? simdjson::SUCCESS : simdjson::DEPTH_ERROR;
}

// A parser's buffers are some fifteen times as large as its longest text, so only a modest one is kept.
constexpr std::size_t longest_for_kept_parser = 1UZ << 20U;

// Destructors of other thread-local and static objects may still parse.
thread_local bool kept_parser_gone = false;

struct KeptParser {
  ~KeptParser() { kept_parser_gone = true; }
  Parser parser;
};

simdjson::error_code parse_into(Json& root, std::string_view text, std::size_t max_depth) {
  if (text.size() > longest_for_kept_parser || kept_parser_gone) {
    Parser parser;
    return parse_with(parser, text, max_depth, root);
  }
  thread_local KeptParser kept;
  return parse_with(kept.parser, text, max_depth, root);
}

}  // namespace

Json parse(std::string_view text, const JsonOptions& options, std::string_view origin) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
  Json root;
  const simdjson::error_code error = parse_into(root, text, options.max_depth);
  if (error == simdjson::SUCCESS) return root;
  if (error == simdjson::MEMALLOC) throw std::bad_alloc();
  const std::string cause = diagnose(text, options.max_depth).value_or(simdjson::error_message(error));
  throw Error(Errc::invalid_argument, fmt::format("{}: {}", origin, cause));
}

}  // namespace json

Json Json::parse(std::string_view text, const JsonOptions& options) {
  return json::parse(text, options, "parse JSON");
}

}  // namespace gyre
