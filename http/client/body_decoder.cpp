#include <http/client/body_decoder.hpp>

namespace gyre::detail {

using Status = BodyReader::Status;

BodyDecoder::BodyDecoder(Framing framing, std::size_t max_framing, bool is_gzip)
    : reader_(BodyReader::of(framing, max_framing)),
      gzip_(is_gzip ? std::make_unique<Inflater>() : nullptr),
      ends_with_connection_(framing.kind == Framing::Kind::until_close) {}

Result<BodyReader::Progress> BodyDecoder::read(std::string_view input) {
  BodyReader::Progress progress;
  if (!has_more()) progress = reader_.read(input);
  if (progress.status == Status::malformed) {
    return Error(Errc::malformed, "the response is malformed: its chunks are not valid");
  }
  if (progress.status == Status::framing_too_long) {
    return Error(Errc::limit_exceeded, "the response's trailers, or a chunk's extensions, are too long");
  }
  has_all_input_ = has_all_input_ || progress.status == Status::complete;
  progress.status = has_all_input_ ? Status::complete : Status::incomplete;
  if (!gzip_) return progress;

  gzip_->add(progress.data);
  const Result<std::string_view> piece = gzip_->next();
  if (!piece) return piece.error();
  progress.data = piece.value();
  if (gzip_->has_more()) progress.status = Status::incomplete;
  if (progress.status == Status::complete && gzip_->is_within_member()) {
    return Error(Errc::truncated, "the response was cut short: its gzip has no end");
  }
  return progress;
}

}  // namespace gyre::detail
