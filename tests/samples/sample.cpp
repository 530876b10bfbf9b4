#include <tests/samples/sample.hpp>

#include <set>

namespace support {
namespace {

Lines command(std::string_view name, Lines flags) {
  flags.insert(flags.begin(), sample_path(name));
  return flags;
}

LogLine parse(const std::string& line) {
  const std::size_t open = line.find(" [");
  const std::size_t close = line.find("] ", open);
  if (close == std::string::npos) return {.level = "", .thread = "", .message = line};
  return {.level = line.substr(0, open),
          .thread = line.substr(open + 2, close - open - 2),
          .message = line.substr(close + 2)};
}

}  // namespace

std::string sample_path(std::string_view name) { return fmt::format("{}/{}", SAMPLES_FOLDER, name); }

Sample::Sample(std::string_view name, Lines flags, Lines variables)
    : process_(command(name, std::move(flags)), std::move(variables)) {}

LogLine Sample::wait_for(std::string_view text) {
  while (process_.read_line()) {
    if (LogLine line = parse(process_.output().back()); contains(line.message, text)) return line;
  }
  process_.fail(fmt::format("ended without logging \"{}\"", text));
}

void Sample::begin_closing(int signal) {
  process_.wait_for_handler(signal);
  process_.send(signal);
}

void Sample::finish(std::string_view ending) {
  const std::string actual = process_.wait();
  for (const std::string& line : process_.output()) {
    if (contains(line, "Sanitizer") || contains(line, "runtime error:")) process_.fail("upset a sanitizer");
    if (ending == "exit 0" && line.starts_with("ERROR")) process_.fail("logged an error");
  }
  if (actual != ending) process_.fail(fmt::format("ended with {}, not {}", actual, ending));
}

void Sample::interrupt(int signal) {
  begin_closing(signal);
  finish();
}

std::vector<LogLine> Sample::lines(std::string_view prefix) const {
  std::vector<LogLine> found;
  for (const std::string& raw : process_.output()) {
    LogLine line = parse(raw);
    // On a starved machine the checker may warn about any handler, so warnings must be asked for.
    if (prefix.empty() && line.level == "WARN") continue;
    if (line.message.starts_with(prefix)) found.push_back(std::move(line));
  }
  return found;
}

Lines Sample::messages(std::string_view prefix) const {
  Lines found;
  for (const LogLine& line : lines(prefix)) found.push_back(line.message);
  return found;
}

Lines Sample::threads(std::string_view prefix) const {
  std::set<std::string> found;
  for (const LogLine& line : lines(prefix)) found.insert(line.thread);
  return {found.begin(), found.end()};
}

std::string Sample::text() const {
  std::string whole;
  for (const std::string& line : process_.output()) whole += line + '\n';
  return whole;
}

int number_after(std::string_view label, const std::string& text) {
  const std::size_t position = text.find(label);
  if (position == std::string::npos) throw std::runtime_error(fmt::format(R"(no "{}" in "{}")", label, text));
  return std::stoi(text.substr(position + label.size()));
}

bool at_some_speed(const gyre::Callback<bool(int speed)>& shows) {
  return std::ranges::any_of(std::initializer_list<int>{40, 20, 10, 4, 2}, shows);
}

}  // namespace support
