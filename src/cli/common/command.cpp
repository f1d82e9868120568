#include "cli/common/command.h"

#include <fmt/core.h>

#include "base/files.h"
#include "base/text.h"
#include "base/version.h"

namespace muster::cli {
namespace {

struct Console {
  std::string command = "muster";
  std::string unwritten;
  bool failed = false;
};

Console& console() {
  static Console instance;
  return instance;
}

}  // namespace

void set_command_name(std::string_view name) { console().command = name; }
std::string_view command_name() { return console().command; }

void print(std::string_view text) {
  constexpr std::size_t kBlockBytes = 65'536;
  console().unwritten += text;
  if (console().unwritten.size() >= kBlockBytes) flush_output();
}

bool flush_output() {
  Console& state = console();
  if (!write_all(STDOUT_FILENO, state.unwritten)) state.failed = true;
  state.unwritten.clear();
  return !state.failed;
}

void note(std::string_view text) {
  flush_output();
  (void)write_all(STDERR_FILENO, fmt::format("{}: {}\n", command_name(), printable(text)));
}

void warn(std::string_view text) { note(fmt::format("warning: {}", text)); }

int report(const Error& error, int status) {
  note(fmt::format("error: {}", error.cause));
  if (!error.remedy.empty()) note(fmt::format("hint: {}", error.remedy));
  return status;
}

void print_version() { print(fmt::format("slurm {}\n", kSlurmVersion)); }

}  // namespace muster::cli
