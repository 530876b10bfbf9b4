#include <http/gzip.hpp>

#include <http/fields.hpp>

#define ZLIB_CONST
#include <zlib.h>

#include <array>

namespace gyre::detail {
namespace {

/// Calls `visit` with each member of the lists in the fields called `name`.
template <class F>
void for_each_member(std::string_view lines, std::string_view name, F visit) {
  while (!lines.empty()) {
    const std::string_view line = take_line(lines);
    if (!is_field(line, name)) continue;
    for (std::string_view list = split_field(line).value; !list.empty();) {
      visit(trim(take_until(list, ',')));
    }
  }
}

bool has_member(std::string_view lines, std::string_view name, std::string_view wanted) {
  bool is_found = false;
  for_each_member(lines, name, [&](std::string_view member) {
    is_found = is_found || equals_ignoring_case(member, wanted);
  });
  return is_found;
}

/// In thousandths (RFC 9110, section 12.4.2). One that cannot be read counts as zero.
int weight_of(std::string_view member) noexcept {
  const std::size_t semicolon = member.find(';');
  if (semicolon == std::string_view::npos) return 1000;
  const std::string_view weight = trim(member.substr(semicolon + 1));
  if (starts_with_ignoring_case(weight, "q=1")) return 1000;
  if (!starts_with_ignoring_case(weight, "q=0.")) return 0;
  std::array digits{'0', '0', '0'};
  std::ranges::copy(weight.substr(4, digits.size()), digits.begin());
  return static_cast<int>(parse_length({digits.data(), digits.size()}).value_or(0));
}

/// RFC 9110, section 12.5.3. A client that names no coding gets none.
bool prefers_gzip(std::string_view request_fields) {
  std::optional<int> gzip;
  std::optional<int> identity;
  int others = 0;
  for_each_member(request_fields, "accept-encoding", [&](std::string_view member) {
    const std::string_view coding = trim(member.substr(0, member.find(';')));
    if (equals_ignoring_case(coding, "gzip") || equals_ignoring_case(coding, "x-gzip"))
      gzip = weight_of(member);
    if (equals_ignoring_case(coding, "identity")) identity = weight_of(member);
    if (coding == "*") others = weight_of(member);
  });
  return gzip.value_or(others) > 0 && gzip.value_or(others) >= identity.value_or(others);
}

/// None unless `head` has a strong tag.
std::optional<std::string> weakened_tag(const ResponseHead& head) {
  const std::optional<std::string_view> tag = find_field(head.field_lines(), "etag");
  return tag && !tag->starts_with("W/") ? std::optional(std::string("W/").append(*tag)) : std::nullopt;
}

}  // namespace

bool is_compressible(std::string_view type) noexcept {
  type = trim(type.substr(0, type.find(';')));
  // An event stream would hold a compressor's 256 KiB for each idle client.
  if (starts_with_ignoring_case(type, "text/")) return !ends_with_ignoring_case(type, "/event-stream");
  constexpr std::array<std::string_view, 12> endings{"json",  "/jsonl", "+xml", "/xml", "javascript", "yaml",
                                                     "/toml", "/wasm",  "/ttf", "/otf", "/bmp",       "icon"};
  return std::ranges::any_of(
      endings, [type](std::string_view ending) { return ends_with_ignoring_case(type, ending); });
}

bool negotiate_gzip(ResponseHead& head, std::string_view request_fields, std::optional<std::uint64_t> size,
                    const http::GzipOptions& options) {
  const std::string_view fields = head.field_lines();
  const std::optional<std::string_view> type = find_field(fields, "content-type");
  // A 304 stands for a body that it need not describe.
  const bool may_vary = head.status() == 304 ? !type || is_compressible(*type)
                                             : head.allows_body() && type && is_compressible(*type);
  if (!may_vary || find_field(fields, "content-encoding") ||
      has_member(fields, "cache-control", "no-transform")) {
    return false;
  }
  if (!has_member(fields, "vary", "accept-encoding")) head.set_field("Vary", "Accept-Encoding", false);
  if (head.status() == 304) {
    // It names the copy that the client has, which is the compressed one if its tag is weak.
    const std::optional<std::string> weak = weakened_tag(head);
    if (weak && has_member(request_fields, "if-none-match", *weak)) head.set_field("ETag", *weak, true);
    return false;
  }
  // A range counts the bytes of the plain body.
  return head.status() != 206 && size.value_or(UINT64_MAX) >= options.min_size &&
         prefers_gzip(request_fields);
}

void mark_gzipped(ResponseHead& head) {
  // With a strong tag, a client could resume this body with a range of the plain one.
  if (const std::optional<std::string> weak = weakened_tag(head)) head.set_field("ETag", *weak, true);
  head.remove_field("Accept-Ranges");
  head.remove_field("Content-Length");
  head.set_field("Content-Encoding", "gzip", false);
}

std::string GzipEncoder::encode(std::string_view bytes, int level) {
  return GzipEncoder(level).compress(bytes, Z_FINISH);
}

GzipEncoder::GzipEncoder(int level) : stream_(std::make_unique<z_stream>()) {
  constexpr int gzip_wrapper = 16;
  constexpr int memory_level = 8;
  if (deflateInit2(stream_.get(), level, Z_DEFLATED, MAX_WBITS + gzip_wrapper, memory_level,
                   Z_DEFAULT_STRATEGY) != Z_OK) {
    throw std::bad_alloc();
  }
}

GzipEncoder::~GzipEncoder() { deflateEnd(stream_.get()); }

std::string GzipEncoder::step(bool is_ending) {
  const std::string_view bytes = waiting_.view().substr(0, slice);
  const int last_flush = is_ending ? Z_FINISH : Z_SYNC_FLUSH;
  std::string coded = compress(bytes, bytes.size() < waiting() ? Z_NO_FLUSH : last_flush);
  waiting_.consume(bytes.size());
  return coded;
}

std::string GzipEncoder::compress(std::string_view bytes, int flush) {
  stream_->next_in = reinterpret_cast<const Bytef*>(bytes.data());
  stream_->avail_in = static_cast<uInt>(bytes.size());
  const std::size_t room = bytes.size() / 2 + 512;
  std::string coded;
  do {
    coded.resize(coded.size() + room);
    stream_->next_out = reinterpret_cast<Bytef*>(coded.data() + coded.size() - room);
    stream_->avail_out = static_cast<uInt>(room);
    deflate(stream_.get(), flush);  // its only failure here is to have nothing to do
  } while (stream_->avail_out == 0);
  coded.resize(coded.size() - stream_->avail_out);
  return coded;
}

}  // namespace gyre::detail
