#pragma once

#include <gyre/detail/resource.hpp>
#include <net/stream.hpp>

namespace gyre::detail {

/// A stream that is a resource of its context by itself, and not as one of a group of connections.
class ResourceStream : public Stream, private Resource {
 public:
  /// Makes a `Kind` on the current context, which closes it when it ends. If that is ending, it is refused.
  template <class Kind, class... Args>
  static Result<Ref<Kind>> make(Args&&... args) {
    auto stream = Ref<Kind>::adopt(new Kind(std::forward<Args>(args)...));
    ResourceStream& base = *stream;
    if (base.join(base.context(), Resource::Kind::other)) return stream;
    base.abort(closed_error());
    return closed_error();
  }

  Future<> close() override { return Stream::close(); }

 protected:
  using Stream::Stream;

  /// It holds nothing any more.
  void leave_context() noexcept { Resource::unlist(); }
};

}  // namespace gyre::detail
