#pragma once

// The samples' flags. Nothing here is part of Gyre.

#include <gyre/clock.hpp>
#include <gyre/log.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace sample {

/// What the command line asked for.
struct Flags {
  double speed = 1;
  std::optional<int> port;
  std::optional<int> loops;
  std::optional<std::string> root;
  std::optional<std::string> conf;
  std::optional<std::string> target;
  std::optional<std::string> nats;
  std::string url;
  bool serves = false;
  std::optional<int> asks;

  /// `time` at that speed.
  [[nodiscard]] gyre::Duration scaled(std::chrono::duration<double> time) const { return time / speed; }
};

/// A flag that a sample takes.
struct Flag {
  std::string_view name;
  /// Empty if it takes none.
  std::string_view value;
  std::string_view help;
  /// False if the text is no such value.
  bool (*read)(const std::string& text, Flags& flags);
};

template <std::optional<int> Flags::* Field, int Least, int Most = INT_MAX>
bool read_number(const std::string& text, Flags& flags) {
  int& number = (flags.*Field).emplace();
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, number);
  return error == std::errc() && stop == end && number >= Least && number <= Most;
}

template <std::optional<std::string> Flags::* Field>
bool read_text(const std::string& text, Flags& flags) {
  flags.*Field = text;
  return !text.empty();
}

inline constexpr Flag speed_flag{"--speed", "N", "a number from 0.001 to 1000 that divides every time",
                                 [](const std::string& text, Flags& flags) {
                                   char* end = nullptr;
                                   flags.speed = std::strtod(text.c_str(), &end);
                                   return *end == '\0' && flags.speed >= 0.001 && flags.speed <= 1000;
                                 }};

inline constexpr Flag port_flag{"--port", "N", "a port from 1 to 65535, or 0 for any free one",
                                read_number<&Flags::port, 0, 65535>};
inline constexpr Flag loops_flag{"--loops", "N", "a number of event loops from 1 to 1024",
                                 read_number<&Flags::loops, 1, 1024>};
inline constexpr Flag root_flag{"--root", "DIR", "the path of a folder to serve", read_text<&Flags::root>};
inline constexpr Flag conf_flag{"--conf", "FILE", "the path of a JSON file", read_text<&Flags::conf>};
inline constexpr Flag nats_flag{"--nats", "URL", "a NATS server, or several with commas between them",
                                read_text<&Flags::nats>};

/// Stands by itself, with no flag before it.
inline constexpr Flag url_argument{"URL", "", "the server to call",
                                   [](const std::string& text, Flags& flags) {
                                     if (!flags.url.empty() || text.starts_with('-')) return false;
                                     flags.url = text;
                                     return true;
                                   }};

/// Throws `std::invalid_argument` at the first word that it cannot use.
inline Flags parse(const std::vector<std::string>& words, const std::vector<Flag>& known) {
  Flags flags;
  const bool takes_url = std::ranges::contains(known, url_argument.name, &Flag::name);
  for (auto word = words.begin(); word != words.end(); ++word) {
    const auto flag = std::ranges::find(known, std::string_view(*word), &Flag::name);
    if (takes_url && flag == known.end() && url_argument.read(*word, flags)) continue;
    if (flag == known.end()) throw std::invalid_argument(fmt::format("unknown flag \"{}\"", *word));
    if (flag->value.empty() && flag->read({}, flags)) continue;
    const std::string rule = fmt::format("{} takes {}", flag->name, flag->help);
    if (++word == words.end()) throw std::invalid_argument(rule);
    if (!flag->read(*word, flags)) throw std::invalid_argument(fmt::format("{}, not \"{}\"", rule, *word));
  }
  if (takes_url && flags.url.empty()) throw std::invalid_argument("the URL is missing");
  return flags;
}

inline void print_usage(std::FILE* stream, std::string_view program, const std::vector<Flag>& known) {
  fmt::print(stream, "Usage: {} [FLAGS]\n", program.substr(program.rfind('/') + 1));
  for (const Flag& flag : known) {
    fmt::print(stream, "  {:13}{}\n", fmt::format("{} {}", flag.name, flag.value), flag.help);
  }
  fmt::print(stream, "  {:13}this text\n", "--help");
}

/// Calls `run` with `--speed` and the sample's own flags, and gives the exit status: what `run` returns, 1 if
/// it throws, or 2 for a bad command line.
inline int main(int argc, char** argv, int (*run)(const Flags&), std::vector<Flag> known = {}) {
  known.push_back(speed_flag);
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (std::ranges::contains(words, "--help")) {
    print_usage(stdout, argv[0], known);
    return 0;
  }

  Flags flags;
  try {
    flags = parse(words, known);
  } catch (const std::invalid_argument& error) {
    fmt::print(stderr, "{}\n", error.what());
    print_usage(stderr, argv[0], known);
    return 2;
  }

  try {
    return run(flags);
  } catch (const std::exception& error) {
    gyre::log::error("{}", error.what());
    return 1;
  }
}

}  // namespace sample
