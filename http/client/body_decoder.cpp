#include <http/client/body_decoder.hpp>

#include <http/fields.hpp>

namespace gyre::detail {

using Status = BodyReader::Status;

BodyDecoder::BodyDecoder(Framing framing, std::size_t max_framing, bool is_gzip)
    : reader_(BodyReader::of_response(framing, max_framing)),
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
  if (!progress.trailers.empty()) trailers_ += std::exchange(progress.trailers, {});
  if (gzip_) {
    gzip_->add(progress.data);
    const Result<std::string_view> piece = gzip_->next();
    if (!piece) return piece.error();
    progress.data = piece.value();
  }
  progress.status = has_all_input_ && !(gzip_ && gzip_->has_more()) ? Status::complete : Status::incomplete;
  if (progress.status != Status::complete) return progress;

  if (gzip_ && gzip_->is_within_member()) {
    return Error(Errc::truncated, "the response was cut short: its gzip has no end");
  }
  if (!trailers_.empty()) progress.trailers = trailers_ = unfold(trailers_);
  return progress;
}

}  // namespace gyre::detail
