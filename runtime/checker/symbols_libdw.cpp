// elfutils reads the symbol table, so it names static functions too. With debug information it adds source
// lines and the functions that were inlined.

#include <runtime/checker/symbols.hpp>

#include <runtime/text.hpp>

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <memory>

namespace gyre::detail {
namespace {

/// Clang writes no index of addresses, without which elfutils finds no unit by itself.
Dwarf_Die* unit_of(Dwfl_Module* module, Dwarf_Addr address, Dwarf_Addr& bias) {
  Dwarf_Die* unit = nullptr;
  do {
    unit = ::dwfl_module_nextcu(module, unit, &bias);
  } while (unit != nullptr && ::dwarf_haspc(unit, address - bias) <= 0);
  return unit;
}

std::string source_line(Dwarf_Die& unit, Dwarf_Addr address) {
  Dwarf_Line* line = ::dwarf_getsrc_die(&unit, address);
  const char* file = ::dwarf_linesrc(line, nullptr, nullptr);
  int number = 0;
  return file != nullptr && ::dwarf_lineno(line, &number) == 0 ? fmt::format("{}:{}", file, number)
                                                               : std::string();
}

std::string function_name(Dwarf_Die& function) {
  Dwarf_Attribute attribute;
  const char* name = ::dwarf_formstring(::dwarf_attr_integrate(&function, DW_AT_linkage_name, &attribute));
  if (name != nullptr) return demangle(name);
  name = ::dwarf_diename(&function);
  return name != nullptr ? name : "?";
}

/// Appends the inlined calls around `address`, innermost first.
void find_inlined(Dwarf_Die& scope, Dwarf_Addr address, std::vector<std::string>& names) {
  Dwarf_Die child;
  if (::dwarf_child(&scope, &child) != 0) return;
  do {
    const int tag = ::dwarf_tag(&child);
    if (tag != DW_TAG_namespace && ::dwarf_haspc(&child, address) <= 0) continue;
    find_inlined(child, address, names);
    if (tag == DW_TAG_inlined_subroutine) names.push_back(function_name(child));
  } while (::dwarf_siblingof(&child, &child) == 0);
}

void describe(Dwfl_Module* module, Dwarf_Addr address, std::vector<std::string>& frames) {
  std::vector<std::string> names;
  std::string place;
  Dwarf_Addr bias = 0;
  if (Dwarf_Die* unit = unit_of(module, address, bias)) {
    find_inlined(*unit, address - bias, names);
    place = source_line(*unit, address - bias);
  }
  const char* symbol = ::dwfl_module_addrname(module, address);
  names.push_back(symbol != nullptr ? demangle(symbol) : "?");
  if (place.empty()) {
    Dwarf_Addr start = 0;
    const char* file =
        ::dwfl_module_info(module, nullptr, &start, nullptr, nullptr, nullptr, nullptr, nullptr);
    place = fmt::format("{}+{:#x}", file, address - start);
  }
  names.front() += fmt::format(" ({})", place);
  frames.append_range(names);
}

}  // namespace

std::vector<std::string> describe_frames(const std::vector<std::uintptr_t>& addresses) {
  // The standard search for debug files may ask a server on the network. This one reads the disk.
  static constexpr Dwfl_Callbacks callbacks{.find_elf = ::dwfl_linux_proc_find_elf,
                                            .find_debuginfo = ::dwfl_build_id_find_debuginfo,
                                            .section_address = nullptr,
                                            .debuginfo_path = nullptr};
  const std::unique_ptr<Dwfl, void (*)(Dwfl*)> session(::dwfl_begin(&callbacks), ::dwfl_end);
  if (session) {
    ::dwfl_linux_proc_report(session.get(), ::getpid());
    ::dwfl_report_end(session.get(), nullptr, nullptr);
  }
  std::vector<std::string> frames;
  for (const std::uintptr_t address : addresses) {
    if (Dwfl_Module* module = ::dwfl_addrmodule(session.get(), address)) {
      describe(module, address, frames);
    } else {
      frames.push_back(fmt::format("{:#x}", address));
    }
  }
  return frames;
}

}  // namespace gyre::detail
