#include "fitness/round.h"

#include <algorithm>
#include <cstdlib>

#include <fmt/core.h>

#include "base/files.h"
#include "base/system.h"
#include "base/text.h"
#include "fitness/accounts.h"
#include "fitness/findings.h"
#include "fitness/folders.h"
#include "fitness/hardware.h"
#include "fitness/probe.h"
#include "fitness/program.h"
#include "fitness/rdma.h"
#include "fitness/software.h"
#include "fitness/sshd.h"
#include "launch/user_programs.h"

namespace muster::fitness {
namespace {

Checkup only(Check check) { return {.checks = {std::move(check)}}; }

Check check_health(const Round& round) {
  const std::string& script = round.requirements.settings.health;
  if (!become_admin(round.daemon_user))
    return warning(kHealthCheck, "not tried", "run the check as " + round.daemon_user);
  ::setenv("SLURMD_NODENAME", round.host.c_str(), 1);
  const std::string path =
      fmt::format("{}:{}", program_folder().value_or("/bin"), environment_value("PATH").value_or(launch::kDefaultPath));
  ::setenv("PATH", path.c_str(), 1);
  const Result<ProgramEnd> end = run_program({script});
  if (!end) return failure(kHealthCheck, end.error());
  if (end->failure.empty()) return pass(kHealthCheck, script + " succeeds");
  return failure(kHealthCheck, end->complaint(), fmt::format("mend what {} finds wrong", script));
}

Checkup find_hardware() {
  Result<Hardware> hardware = detect_hardware();
  if (!hardware) return only(warning("hardware", hardware.error().cause, hardware.error().remedy));
  return {.hardware = *std::move(hardware)};
}

const Check* find_settled(const Round& round, std::string_view name) {
  const auto found = std::ranges::find(round.settled, name, &Check::name);
  return found == round.settled.end() ? nullptr : &*found;
}

// The probes refer to their arguments.
std::vector<Probe> probes_of(const Round& round, const OsRelease& os) {
  constexpr const char* kHungMount = "check the file server and the network, then mount it again";
  constexpr const char* kHungProgram = "see what it waits for, or raise time_limit under [checks]";
  constexpr const char* kHungDriver = "see the kernel's log for a driver that hangs";
  const Requirements& wanted = round.requirements;
  std::vector<Probe> probes;
  const auto add = [&](std::string_view name, const char* remedy_if_late, std::function<Checkup()> run) {
    if (const Check* settled = find_settled(round, name)) run = [settled] { return only(*settled); };
    probes.push_back({std::string(name), wanted.settings.time_limit, remedy_if_late, std::move(run)});
  };

  if (!wanted.admin.empty()) {
    add("admin " + wanted.admin, "check the directory server that /etc/nsswitch.conf names",
        [&] { return check_admin(wanted.admin, wanted.admin_uid); });
  }
  const std::string& visitor = wanted.admin.empty() ? round.daemon_user : wanted.admin;
  for (const FolderRule& rule : wanted.folders)
    add("folder " + rule.path, kHungMount, [&] { return check_folder(rule, visitor); });
  if (!wanted.conda_home.empty())
    add("conda home", kHungMount, [&] { return check_conda_home(wanted.conda_home, visitor); });
  if (!wanted.packages.empty()) add("packages", kHungProgram, [&] { return check_packages(wanted.packages, os); });
  for (const VersionRule& rule : wanted.container_runtimes)
    add("container runtime " + rule.name, kHungProgram, [&] { return check_container_runtime(rule); });
  for (const VersionRule& rule : wanted.drivers)
    add("driver " + rule.name, kHungDriver, [&] { return check_driver(rule); });
  for (const VersionRule& rule : wanted.sdks) add("sdk " + rule.name, kHungProgram, [&] { return check_sdk(rule); });
  if (wanted.rdma) {
    add("rdma", kHungDriver, [&] { return only(check_rdma_port(*wanted.rdma)); });
    add(kLockedMemoryCheck, "free memory, or raise time_limit under [checks]",
        [&] { return only(check_locked_memory(wanted.rdma->buffer, wanted.admin, !round.routine)); });
  }
  if (!wanted.settings.health.empty()) {
    add(kHealthCheck, "see what the script waits for, or raise health_time_limit under [checks]",
        [&] { return only(check_health(round)); });
    probes.back().time_limit = wanted.settings.health_time_limit;
  }
  if (const SshdPieces pieces{.programs = program_folder().value_or(""), .home = round.home}; is_sshd_enabled(pieces))
    add("sshd", kHungProgram, [pieces] { return check_sshd(pieces); });
  if (!round.routine) add("hardware", kHungDriver, find_hardware);
  return probes;
}

}  // namespace

Checkup Round::run() const {
  const OsRelease os = OsRelease::of_this_host();
  Checkup checkup = check_platform(requirements, os);
  checkup.facts.push_back(gpu_drivers());
  checkup.checks.push_back(check_clock(clock, requirements.settings.clock_skew));
  const Check* cgroups = find_settled(*this, kCgroupCheck);
  checkup.checks.push_back(cgroups != nullptr ? *cgroups : check_cgroups(requirements.cgroups));
  for (const Checkup& findings : run_probes(probes_of(*this, os), lock_folder)) add_findings(checkup, findings);
  if (!requirements.unknown_keys.empty()) {
    checkup.checks.push_back(warning("requirements", "this release cannot check " + some_of(requirements.unknown_keys),
                                     "upgrade Muster on this host"));
  }
  return checkup;
}

Seconds time_limit_of(const CheckSettings& settings) {
  return settings.health.empty() ? settings.time_limit : std::max(settings.time_limit, settings.health_time_limit);
}

}  // namespace muster::fitness
