#include <net/file/disk.hpp>
#include <net/own_pool.hpp>
#include <net/resource_stream.hpp>
#include <runtime/os/read_file.hpp>

#include <fcntl.h>

namespace gyre {
namespace detail {
namespace {

/// A file as a stream. It reads one block ahead of its reader.
class FileReader final : public ResourceStream {
 public:
  FileReader(Context context, Descriptor file, std::string path, const net::ReadOptions& options)
      : ResourceStream(core_of(context), Sides::input),
        context_(std::move(context)),
        path_(std::move(path)),
        file_(std::make_shared<Descriptor>(std::move(file))),
        offset_(options.offset),
        left_(options.length) {}

  [[nodiscard]] std::string describe() const override { return "the file " + path_; }

 private:
  struct Block {
    Buffer buffer;
    std::size_t size;
  };

  void on_reader_changed() noexcept override {
    if (!is_input_open()) return on_abort();
    if (!wants_input() || is_reading_) return;
    if (!ahead_) return read_ahead();
    context().post([self = Ref(this)] { self->offer(); });
  }

  void on_abort() noexcept override {
    file_.reset();
    ahead_.reset();
    leave_context();
  }

  void read_ahead() {
    const auto job = [file = file_, offset = offset_, left = left_, &path = path_]() -> Result<Block> {
      Buffer buffer(largest_cached_block);
      const std::span<char> room = buffer.room().first(std::min<std::uint64_t>(left, largest_cached_block));
      const Result<std::size_t> size = read_at(file->get(), room, offset, path);
      if (!size) return size.error();
      return Block{.buffer = std::move(buffer), .size = size.value()};
    };
    is_reading_ = true;
    context_.execute_blocking(job, on_own_pool(context_, OwnPool::files))
        .on_complete([self = Ref(this)](Result<Block> block) {
          self->is_reading_ = false;
          if (self->is_input_open()) self->ahead_ = std::move(block);
          self->offer();
        });
  }

  void offer() noexcept {
    if (!ahead_ || !wants_input()) return;
    Result<Block> read = std::move(*ahead_);
    ahead_.reset();
    if (!read) return end_input(read.error());
    Block& block = read.value();
    if (block.size == 0) return end_input();
    offset_ += block.size;
    left_ -= block.size;
    read_ahead();
    deliver({.bytes = {block.buffer.room().data(), block.size}, .buffer = &block.buffer});
  }

  Context context_;
  const std::string path_;
  std::shared_ptr<Descriptor> file_;  ///< A job that is under way keeps it open.
  std::uint64_t offset_;
  std::uint64_t left_;
  std::optional<Result<Block>> ahead_;
  bool is_reading_ = false;
};

}  // namespace
}  // namespace detail

Future<std::string> net::read_file(const Context& context, std::string path, std::size_t limit) {
  const auto job = [path = std::move(path), limit]() -> Result<std::string> {
    const std::string action = "read " + path;
    const Result<detail::Descriptor> file = detail::open_file(path, O_RDONLY, action);
    if (!file) return file.error();
    return detail::read_to_end(file.value().get(), action, limit);
  };
  return context.execute_blocking(job, on_own_pool(context, detail::OwnPool::files));
}

Future<net::Reader> net::open_reader(const Context& context, std::string path, ReadOptions options) {
  using namespace detail;
  return context.spawn([context, path = std::move(path), options]() -> Future<Reader> {
    Descriptor file = co_await context.execute_blocking(
        [&] { return open_file(path, O_RDONLY, "read " + path); }, on_own_pool(context, OwnPool::files));
    co_return Access::make<Reader>(
        *ResourceStream::make<FileReader>(context, std::move(file), path, options).value());
  });
}

}  // namespace gyre
