#pragma once

#include <string>
#include <string_view>

namespace support {

/// A new, empty folder, which is removed with this object.
class Folder {
 public:
  Folder();
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder();

  /// The path of `name` in it.
  [[nodiscard]] std::string operator/(std::string_view name) const;

  /// Makes or replaces a file, and gives its path.
  std::string write(std::string_view name,
                    std::string_view content) const;  // NOLINT(modernize-use-nodiscard)
  [[nodiscard]] std::string read(std::string_view name) const;

 private:
  std::string path_;
};

}  // namespace support
