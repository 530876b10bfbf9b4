#include <net/byte_queue.hpp>
#include <net/file/disk.hpp>
#include <net/own_pool.hpp>
#include <net/resource_stream.hpp>

namespace gyre {
namespace detail {
namespace {

/// A stream into a file. One job at a time writes all that has gathered since the last.
class FileWriter final : public ResourceStream {
 public:
  FileWriter(Context context, std::shared_ptr<OutputFile> file, std::string path,
             const net::WriteOptions& options)
      : ResourceStream(core_of(context), Sides::output, options.queue),
        context_(std::move(context)),
        path_(std::move(path)),
        file_(std::move(file)),
        replaces_(options.mode == net::WriteMode::replace) {}

  [[nodiscard]] std::string describe() const override { return "the file " + path_; }

  Future<> close() override {
    on_dropped();
    return ResourceStream::close();
  }

 private:
  void put(std::string_view bytes, Content /*content*/) override {
    gathered_.append(bytes);
    set_queued(gathered_.size());
    go_on();
  }

  void on_last_write() noexcept override { go_on(); }
  void on_abort() noexcept override { go_on(); }

  /// A part must not take the place of a whole.
  void on_dropped() noexcept override {
    if (!replaces_ || refuses_writes()) return;
    fail(Error(Errc::abandoned, describe() + " stays as it was, since its writer was never ended"), true);
    go_on();
  }

  /// A job that is under way has a share, so an abandoned writer finishes.
  void go_on() noexcept {
    if (is_busy_ || !file_) return;
    if (!is_output_open() && !is_output_ending()) {
      gathered_.clear();
      run([file = std::move(file_)] { file->discard(); }, &FileWriter::leave_context);
    } else if (!gathered_.empty()) {
      run([file = file_, bytes = std::move(gathered_)] { return file->write(bytes.view()); },
          &FileWriter::go_on);
      set_queued(0);
    } else if (is_output_ending()) {
      run([file = file_] { return file->commit(); }, &FileWriter::finish);
    }
  }

  template <class F>
  void run(F job, void (FileWriter::*next)() noexcept) {
    is_busy_ = true;
    context_.execute_blocking(std::move(job), on_own_pool(context_, OwnPool::files))
        .on_complete([self = Ref(this), next](const Result<>& outcome) {
          self->is_busy_ = false;
          if (outcome || !self->file_) return (*self.*next)();
          self->fail(outcome.error(), true);
          self->go_on();
        });
  }

  void finish() noexcept {
    file_.reset();
    leave_context();
    end_output();
  }

  Context context_;
  std::string path_;
  std::shared_ptr<OutputFile> file_;  ///< Null once it has been committed or given up.
  ByteQueue gathered_;
  bool replaces_;
  bool is_busy_ = false;
};

}  // namespace
}  // namespace detail

Future<> net::write_file(const Context& context, std::string path, std::string bytes, WriteOptions options) {
  auto job = [path = std::move(path), bytes = std::move(bytes), options] {
    detail::OutputFile file(path, options);
    const Result<> written = file.write(bytes);
    return written ? file.commit() : written;
  };
  return context.execute_blocking(std::move(job), on_own_pool(context, detail::OwnPool::files));
}

Future<net::Writer> net::open_writer(const Context& context, std::string path, WriteOptions options) {
  using namespace detail;
  return context.spawn([context, path = std::move(path), options]() -> Future<Writer> {
    check(options.queue).value();
    auto file = co_await context.execute_blocking([&] { return std::make_shared<OutputFile>(path, options); },
                                                  on_own_pool(context, OwnPool::files));
    co_return Access::make<Writer>(
        *ResourceStream::make<FileWriter>(context, std::move(file), path, options).value());
  });
}

}  // namespace gyre
