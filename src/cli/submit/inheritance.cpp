#include "cli/submit/inheritance.h"

#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <charconv>

#include <fmt/core.h>

#include "base/files.h"
#include "base/limits.h"
#include "base/system.h"
#include "base/text.h"
#include "launch/own_environment.h"
#include "model/option_values.h"

namespace muster::cli {
namespace {

bool is_always_kept(std::string_view entry) { return entry.starts_with("SLURM_") || entry.starts_with("MUSTER_HOME="); }

// Splits at the commas that are not between quotes.
std::vector<std::string_view> split_assignments(std::string_view list) {
  std::vector<std::string_view> items;
  std::size_t start = 0;
  for (std::size_t i = 0; i <= list.size(); ++i) {
    if (i == list.size() || list[i] == ',') {
      if (i > start) items.push_back(list.substr(start, i - start));
      start = i + 1;
    } else if (list[i] == '"' || list[i] == '\'') {
      if (const std::size_t close = list.find(list[i], i + 1); close != std::string_view::npos) i = close;
    }
  }
  return items;
}

Result<std::vector<std::string>> read_export_file(const std::string& name) {
  const auto descriptor = parse_unsigned(name, limits::kCount);
  MUSTER_ASSIGN(const std::string bytes,
                descriptor ? read_all(static_cast<int>(*descriptor), limits::kEnvironmentBytes, "--export-file")
                           : read_file(name, limits::kEnvironmentBytes));
  std::vector<std::string> entries;
  for (const std::string_view entry : split(bytes, '\0')) {
    if (trim(entry).empty()) continue;
    if (!entry.contains('=')) {
      return fail(Errc::kBadValue, fmt::format("--export-file holds {}, which is no assignment", in_quotes(entry)),
                  "write NAME=VALUE entries, each ended by a NUL, as `env -0` does");
    }
    entries.emplace_back(entry);
  }
  return entries;
}

Result<std::uint32_t> capture_umask() {
  const std::string_view text = environment_value("SLURM_UMASK").value_or("");
  if (text.empty()) {
    const mode_t mask = ::umask(0);
    ::umask(mask);
    return mask;
  }
  std::uint32_t mask = 0;
  const auto [end, problem] = std::from_chars(text.begin(), text.end(), mask, 8);
  if (problem == std::errc() && end == text.end() && mask <= 0777) return mask;
  return fail(Errc::kBadValue, fmt::format("cannot read SLURM_UMASK {}", in_quotes(text)),
              "give octal digits, as in 0027");
}

std::vector<ResourceLimit> capture_limits(const std::vector<int>& resources) {
  std::vector<ResourceLimit> captured;
  for (const int resource : resources) {
    rlimit limit{};
    if (::getrlimit(resource, &limit) == 0) captured.push_back({.resource = resource, .soft = limit.rlim_cur});
  }
  return captured;
}

}  // namespace

Result<Exported> apply_export(std::string_view list, const Environment& caller) {
  bool all = list.empty();
  bool login = true;
  std::vector<std::string> chosen;
  for (const std::string_view item : split_assignments(list)) {
    const auto [name, value] = cut(item, '=');
    if (trim(name).empty()) {
      return fail(Errc::kBadValue, fmt::format("--export holds {}, which has no name", in_quotes(item)),
                  "write NAME=VALUE");
    }
    if (!value && all_among(trim(name), "all,none,nil")) {
      all = all || equals_ignoring_case(trim(name), "all");
      login = login && !equals_ignoring_case(trim(name), "nil");
    } else if (const auto found = value ? value : caller.get(trim(name))) {
      chosen.push_back(fmt::format("{}={}", trim(name), *found));
    }
  }
  Exported exported{.wants_login = login && !all};
  if (all) {
    exported.environment = caller;
  } else {
    std::vector<std::string> kept = caller.entries();
    std::erase_if(kept, [](const std::string& entry) { return !is_always_kept(entry); });
    exported.environment.merge(kept);
  }
  exported.environment.merge(chosen);
  return exported;
}

Result<> set_submission_variables(Environment& environment, const JobOptions& options) {
  const JobSpec& spec = options.submit.spec;
  MUSTER_ASSIGN(const std::string folder, current_folder());
  environment.set("SLURM_SUBMIT_DIR", folder);
  environment.set("SLURM_SUBMIT_HOST", spec.submit_host);
  // The job's steps read it again, from whatever folder they are started in.
  if (const auto hosts = environment.get("SLURM_HOSTFILE"); hosts && !hosts->empty())
    environment.set("SLURM_HOSTFILE", absolute_path(*hosts, folder));
  environment.unset("SLURM_JOB_DEPENDENCY");
  if (!options.submit.dependency.empty()) environment.set("SLURM_JOB_DEPENDENCY", options.submit.dependency);
  if (spec.kind != JobKind::kBatch) return {};
  if (!options.exported.empty()) environment.set("SLURM_EXPORT_ENV", options.exported);
  if (spec.streams.open_mode != OpenMode::kDefault) {
    environment.set("SLURM_OPEN_MODE", spec.streams.open_mode == OpenMode::kAppend ? "a" : "t");
  }
  return {};
}

Result<Inheritance> capture_inheritance(const JobOptions& options) {
  const bool only_file = !options.export_file.empty() && options.exported.empty();
  MUSTER_ASSIGN(Exported exported, apply_export(only_file ? "NIL" : options.exported, launch::own_environment()));
  if (!options.export_file.empty()) {
    MUSTER_ASSIGN(const std::vector<std::string> entries, read_export_file(options.export_file));
    exported.environment.merge(entries);
  }
  if (!options.job) MUSTER_TRY(set_submission_variables(exported.environment, options));

  Inheritance inheritance;
  inheritance.load_login_environment =
      options.submit.spec.kind == JobKind::kBatch && (exported.wants_login || options.login_environment);
  if (inheritance.load_login_environment) exported.environment.set("SLURM_GET_USER_ENV", "1");
  inheritance.environment = exported.environment.entries();
  MUSTER_ASSIGN(inheritance.umask, capture_umask());
  MUSTER_ASSIGN(const std::vector<int> every_limit, parse_limit_names("ALL"));
  inheritance.limits = capture_limits(options.propagated_limits.value_or(every_limit));
  return inheritance;
}

}  // namespace muster::cli
