#include "fitness/software.h"

#include <unistd.h>

#include <algorithm>
#include <map>
#include <optional>

#include <fmt/core.h>

#include "base/files.h"
#include "base/system.h"
#include "base/text.h"
#include "fitness/accounts.h"
#include "fitness/findings.h"
#include "fitness/hardware.h"
#include "fitness/program.h"
#include "launch/user_programs.h"

namespace muster::fitness {
namespace {

// An error says why there is none; an empty version is that of something that does not give one.
Checkup judge(std::string_view kind, const VersionRule& rule, const Result<std::string>& version,
              VersionOrder order = VersionOrder::kDpkg) {
  const std::string name = fmt::format("{} {}", kind, rule.name);
  if (!version) return {.checks = {failure(name, version.error())}, .facts = {{.name = name, .value = "none"}}};
  const std::string found = version->empty() ? "of no known version" : *version;
  return {.checks = {rule.accepts(*version, order)
                         ? pass(name, found)
                         : failure(name, fmt::format("{}, but {} is required", found, rule.text),
                                   fmt::format("install {}, or change the requirement", rule.text))},
          .facts = {{.name = name, .value = found}}};
}

std::unexpected<Error> missing(const VersionRule& rule, std::string cause = "not installed") {
  return fail(Errc::kNotFound, std::move(cause), "install " + rule.text);
}

Result<std::string> ask_version(const std::string& program) {
  const bool enroot = base_name(program) == "enroot";
  MUSTER_ASSIGN(const ProgramEnd end, run_program({program, enroot ? "version" : "--version"}));
  if (end.failure.empty()) return find_version(end.output);
  return fail(Errc::kSystem, fmt::format("{} fails: {}", program, end.complaint()), "install it again");
}

Result<std::string> program_version(const VersionRule& rule) {
  const std::optional<std::string> program = launch::find_program(rule.name);
  return program ? ask_version(*program) : missing(rule, "there is no such program in PATH");
}

Result<std::string> driver_version(const VersionRule& rule) {
  std::string name = to_lower(rule.name);
  std::ranges::replace(name, '-', '_');
  const std::string folder = in_sysroot("/sys/module/" + name);
  if (path_exists(folder)) return system_text(folder + "/version");
  return fail(Errc::kNotFound, "the kernel module is not loaded",
              fmt::format("install {}, and run `modprobe {}`", rule.text, rule.name));
}

std::string home_of(const char* variable, std::string_view usual) {
  const std::string_view chosen = environment_value(variable).value_or("");
  return std::string(chosen.empty() ? usual : chosen);
}

// Nothing if the folder is not CUDA's.
std::optional<Result<std::string>> cuda_version_in(const std::string& home) {
  const std::string manifest = system_text(home + "/version.json");
  if (const std::size_t entry = manifest.find("\"cuda\""); entry != std::string::npos)
    return find_version(std::string_view(manifest).substr(entry));
  if (const std::string text = system_text(home + "/version.txt"); !text.empty()) return find_version(text);
  if (const std::string compiler = home + "/bin/nvcc"; path_exists(compiler)) return ask_version(compiler);
  return std::nullopt;
}

Result<std::string> cuda_version(const VersionRule& rule) {
  const std::string home = home_of("CUDA_HOME", "/usr/local/cuda");
  if (auto version = cuda_version_in(home)) return *std::move(version);
  const std::optional<std::string> compiler = launch::find_program("nvcc");
  return compiler ? ask_version(*compiler)
                  : missing(rule, fmt::format("not in {}, and there is no nvcc in PATH", home));
}

std::optional<std::string> rocm_version_in(const std::string& home) {
  const std::string text = system_text(home + "/.info/version");
  if (text.empty()) return std::nullopt;
  return find_version(text);
}

Result<std::string> rocm_version(const VersionRule& rule) {
  const std::string home = home_of("ROCM_PATH", "/opt/rocm");
  if (auto version = rocm_version_in(home)) return *std::move(version);
  return missing(rule, "not in " + home);
}

Result<std::string> version_at(const std::string& path) {
  if (!path_exists(path))
    return fail(Errc::kNotFound, "there is no such file or folder", "install it there, or mount it, or correct sdk");
  if (!path_exists(path + "/.")) return ask_version(path);
  if (auto version = cuda_version_in(path)) return *std::move(version);
  if (auto version = rocm_version_in(path)) return *std::move(version);
  return fail(Errc::kNotFound, "the folder holds neither CUDA nor ROCm",
              "give sdk the path of a program in it that answers --version");
}

struct Installed {
  VersionOrder order{};
  std::multimap<std::string, std::string> versions;  // A package may be there for two architectures, or twice.
};

// Each system can have the other's tool too, with nothing in its database.
Result<Installed> ask_package_manager(const std::vector<VersionRule>& rules, const OsRelease& os) {
  const std::optional<std::string> dpkg = launch::find_program("dpkg-query");
  const std::optional<std::string> rpm = os.like_debian && dpkg ? std::nullopt : launch::find_program("rpm");
  if (!dpkg && !rpm) {
    return fail(Errc::kNotFound, "the host has neither dpkg nor rpm", "require packages only of hosts that have one");
  }
  using Words = std::vector<std::string>;
  Words command =
      rpm ? Words{*rpm, "--query", "--queryformat", R"(installed %{NAME} %|EPOCH?{%{EPOCH}:}|%{VERSION}-%{RELEASE}\n)"}
          : Words{*dpkg, "--show", "--showformat", R"(${db:Status-Status} ${Package} ${Version}\n)"};
  for (const VersionRule& rule : rules) command.push_back(rule.name);
  MUSTER_ASSIGN(const ProgramEnd end, run_program(command));

  Installed installed{.order = rpm ? VersionOrder::kRpm : VersionOrder::kDpkg};
  for (const std::string_view line : split(end.output, '\n')) {
    // Both fail for a package that is not there, so only their words tell of a broken database.
    if (line.starts_with("error:") || line.starts_with("dpkg-query: error"))
      return fail(Errc::kSystem, std::string(line), "repair the database of packages");
    const std::vector<std::string_view> words = split(line, ' ');
    if (words.size() == 3 && (words[0] == "installed" || words[0].starts_with("triggers-")))
      installed.versions.emplace(words[1], words[2]);
  }
  return installed;
}

}  // namespace

std::string find_version(std::string_view text) {
  constexpr std::string_view kBreaks = " \t\r\n,;:\"'()";
  while (!text.empty()) {
    std::string_view word = text.substr(0, text.find_first_of(kBreaks));
    text.remove_prefix(std::min(word.size() + 1, text.size()));
    if (word.starts_with('v') || word.starts_with('V')) word.remove_prefix(1);
    const auto [major, rest] = cut(word, '.');
    if (parse_unsigned(major) && rest && !rest->empty() && is_digit(rest->front())) return std::string(word);
  }
  return "";
}

Checkup check_packages(const std::vector<VersionRule>& rules, const OsRelease& os) {
  ::setenv("LC_ALL", "C", 1);
  const Result<Installed> installed = ask_package_manager(rules, os);
  if (!installed) return {.checks = {failure("packages", installed.error())}};
  Checkup findings;
  for (const VersionRule& rule : rules) {
    Result<std::string> version = missing(rule);
    for (auto [entry, end] = installed->versions.equal_range(rule.name); entry != end; ++entry) {
      if (!version || rule.accepts(entry->second, installed->order)) version = entry->second;
    }
    add_findings(findings, judge("package", rule, version, installed->order));
  }
  return findings;
}

Checkup check_container_runtime(const VersionRule& rule) {
  return judge("container runtime", rule, program_version(rule));
}

Checkup check_driver(const VersionRule& rule) { return judge("driver", rule, driver_version(rule)); }

Checkup check_sdk(const VersionRule& rule) {
  if (rule.name.starts_with('/')) return judge("sdk", rule, version_at(rule.name));
  if (equals_ignoring_case(rule.name, "cuda")) return judge("sdk", rule, cuda_version(rule));
  if (equals_ignoring_case(rule.name, "rocm")) return judge("sdk", rule, rocm_version(rule));
  return judge("sdk", rule, program_version(rule));
}

Checkup check_conda_home(const std::string& home, const std::string& admin) {
  constexpr std::string_view kName = "conda home";
  const bool as_admin = become_admin(admin);
  for (const std::string_view place : {"bin/conda", "condabin/conda", "bin/mamba", "bin/micromamba"}) {
    const std::string program = absolute_path(place, home);
    if (::access(program.c_str(), X_OK) == 0) return {.checks = {pass(kName, program)}};
    if (errno == ENOENT || errno == ENOTDIR) continue;
    const Error error = fail_errno("cannot run " + in_quotes(program)).error();
    return {.checks = {{.name = std::string(kName),
                        .grade = as_admin || error.code != Errc::kDenied ? Grade::kFail : Grade::kWarn,
                        .found = fmt::format("{} {}", user_name(::geteuid()), error.cause),
                        .remedy = fmt::format("run `chmod -R a+rX {}`, and check its mount", home)}}};
  }
  return {.checks = {failure(kName, fmt::format("there is no bin/conda in {}", home),
                             "install conda there, or mount the folder, or correct conda_home")}};
}

Fact gpu_drivers() {
  std::vector<std::string> loaded;
  for (const char* name : {"nvidia", "nouveau", "amdgpu"}) {
    if (const Result<std::string> version = driver_version({.name = name}))
      loaded.emplace_back(trim(fmt::format("{} {}", name, *version)));
  }
  return {.name = "gpu driver", .value = loaded.empty() ? "none" : join(loaded, ", ")};
}

}  // namespace muster::fitness
