// The dynamic loader knows every function on macOS, and elsewhere the exported ones. The module and offset of
// the others are what `addr2line` takes.

#include <runtime/checker/symbols.hpp>

#include <runtime/text.hpp>

#include <dlfcn.h>
#include <fmt/format.h>

namespace gyre::detail {

std::vector<std::string> describe_frames(const std::vector<std::uintptr_t>& addresses) {
  std::vector<std::string> frames;
  for (const std::uintptr_t address : addresses) {
    Dl_info info{};
    if (::dladdr(reinterpret_cast<void*>(address), &info) == 0) {
      frames.push_back(fmt::format("{:#x}", address));
      continue;
    }
    frames.push_back(fmt::format("{} ({}+{:#x})", info.dli_sname != nullptr ? demangle(info.dli_sname) : "?",
                                 info.dli_fname, address - reinterpret_cast<std::uintptr_t>(info.dli_fbase)));
  }
  return frames;
}

}  // namespace gyre::detail
