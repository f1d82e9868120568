#include "web/api/programs.h"

#include <algorithm>
#include <mutex>

#include "base/files.h"
#include "base/text.h"

namespace muster::web::api {
namespace {

std::vector<std::string> variables_in(std::string_view output) {
  std::vector<std::string> variables;
  for (const std::string_view entry : split(output, '\0')) {
    if (entry.contains('=')) variables.emplace_back(entry);
  }
  return variables;
}

Result<Shell> log_in() {
  MUSTER_ASSIGN(const Finished done,
                run_command({.words = {"muster", "print-login-environment"}}, "", kCommandPatience));
  if (done.status != 0) return failure_in(done.complaint, Errc::kSystem);
  return Shell{.variables = variables_in(done.output), .warnings = remarks_in(done.complaint)};
}

}  // namespace

Result<Shell> login_shell(Freshness freshness) {
  using Clock = std::chrono::steady_clock;
  constexpr Seconds kShelfLife{60};
  static std::mutex mutex;
  static std::optional<std::pair<Clock::time_point, Shell>> latest;
  if (const std::scoped_lock lock(mutex);
      freshness == Freshness::kRecent && latest && Clock::now() < latest->first + kShelfLife) {
    return latest->second;
  }
  MUSTER_ASSIGN(Shell shell, log_in());
  const std::scoped_lock lock(mutex);
  latest.emplace(Clock::now(), shell);
  return shell;
}

Result<> change_modules(Shell& shell, std::span<const std::string> arguments) {
  // bash, unlike dash, hands on the functions that a profile has exported.
  const bool has_bash = path_exists("/bin/bash");
  constexpr const char* kScript = R"(code=$("$0" "$@") && eval "$code" >&2 && exec /usr/bin/env -0)";
  MUSTER_ASSIGN(const std::string programs, program_folder());
  Command command{.words = {has_bash ? "/bin/bash" : "/bin/sh", "-c", kScript, programs + "/muster-module",
                            has_bash ? "bash" : "sh"},
                  .variables = shell.variables};
  command.words.insert(command.words.end(), arguments.begin(), arguments.end());
  MUSTER_ASSIGN(const Finished done, run_command(command, "", kCommandPatience));
  if (done.status != 0)
    return fail_within("the modules cannot be loaded", failure_in(done.complaint, Errc::kBadValue).error());
  shell.variables = variables_in(done.output);
  std::ranges::move(remarks_in(done.complaint), std::back_inserter(shell.warnings));
  return {};
}

Result<std::vector<std::string>> solver_arguments(std::span<const std::string> modules,
                                                  std::span<const std::string> swaps) {
  std::vector<std::string> words;
  for (const std::string& swap : swaps) words.push_back("--swap=" + swap);
  for (const std::string& name : modules) {
    if (name.empty() || name.starts_with('-'))
      return fail(Errc::kBadValue, in_quotes(name) + " is not a module's name", "write one as CUDA or CUDA/12.4");
    words.push_back(name);
  }
  return words;
}

std::vector<std::string> remarks_in(std::string_view complaint) {
  std::vector<std::string> remarks;
  for (std::string_view line : split(complaint, '\n')) {
    const auto [name, rest] = cut(line, ':');
    if (rest && (name == "sbatch" || name == "module" || name.starts_with("muster"))) line = *rest;
    if (!trim(line).empty()) remarks.emplace_back(trim(line));
  }
  return remarks;
}

std::unexpected<Error> failure_in(std::string_view complaint, Errc code) {
  const std::vector<std::string> remarks = remarks_in(complaint);
  constexpr std::string_view kError = "error: ";
  constexpr std::string_view kHint = "hint: ";
  const auto line = std::ranges::find_if(remarks, [&](const std::string& each) { return each.starts_with(kError); });
  if (line == remarks.end())
    return fail(code, remarks.empty() ? "a command failed without saying why" : join(remarks, "\n"));
  const std::string remedy = line + 1 == remarks.end() ? "" : *(line + 1);
  return fail(code, line->substr(kError.size()), remedy.substr(remedy.starts_with(kHint) ? kHint.size() : 0));
}

}  // namespace muster::web::api
