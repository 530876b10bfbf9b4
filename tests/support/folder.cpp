#include <tests/support/folder.hpp>

#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

namespace support {

Folder::Folder() : path_(std::filesystem::temp_directory_path() / "gyre-XXXXXX") {
  if (::mkdtemp(path_.data()) == nullptr) throw std::system_error(errno, std::generic_category(), path_);
}

Folder::~Folder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string Folder::operator/(std::string_view name) const { return (path_ + "/").append(name); }

std::string Folder::write(std::string_view name, std::string_view content) const {
  std::ofstream(*this / name, std::ios::binary) << content;
  return *this / name;
}

std::string Folder::read(std::string_view name) const {
  std::ostringstream content;
  content << std::ifstream(*this / name, std::ios::binary).rdbuf();
  return content.str();
}

}  // namespace support
