#include <sys/stat.h>

#include <algorithm>

#include "admin/doctor.h"
#include "admin/doctor_report.h"
#include "base/files.h"
#include "base/system.h"
#include "base/text.h"
#include "fitness/findings.h"
#include "fitness/rdma.h"
#include "model/config_file.h"
#include "model/consensus.h"

namespace muster::admin {
namespace {

struct Examination {
  std::string source;
  fitness::Round round;
  std::vector<HostEntry> cluster;  // Empty if no controller was asked.
  std::optional<Check> trouble;    // With getting the requirements.
};

Result<Examination> from_file(const std::string& path, const Patient& patient) {
  MUSTER_ASSIGN(const Config config, load_config(path));
  MUSTER_ASSIGN(Requirements requirements, requirements_for(config.text, patient.name, patient.role));
  return Examination{.source = path_exists(path) ? path : "no requirements",
                     .round = {.host = patient.name, .requirements = std::move(requirements)}};
}

Result<Examination> from_controller(const wire::Home& home, const Patient& patient) {
  Examination examination{.source = "the controller's requirements"};
  MUSTER_ASSIGN(wire::Client client, wire::Client::connect(home, Milliseconds{0}));
  MUSTER_ASSIGN(examination.round, ask_for_round(client, patient));
  MUSTER_ASSIGN(examination.cluster, list_checkups(client));
  return examination;
}

Result<Examination> prepare(const wire::Home& home, const Patient& patient, const std::string& config) {
  if (!config.empty()) {
    if (!path_exists(config)) return fail_errno("cannot open " + in_quotes(config), "check the path");
    return from_file(config, patient);
  }
  Result<Examination> examination = from_controller(home, patient);
  if (examination || examination.error().code != Errc::kUnreachable) return examination;
  if (!patient.joined) return from_file(home.config(), patient);
  return Examination{.source = "no requirements",
                     .round = {.host = patient.name},
                     .trouble = fitness::failure("requirements", examination.error())};
}

// Jobs inherit their cgroup and limits from the daemon and not from this shell, and a health script is written for
// the daemon's user.
std::vector<Check> known_to_daemon(const Checkup& latest, bool run_health_here) {
  std::vector<Check> checks;
  for (Check check : latest.checks) {
    if (check.name != fitness::kCgroupCheck && check.name != fitness::kLockedMemoryCheck &&
        (check.name != fitness::kHealthCheck || run_health_here)) {
      continue;
    }
    check.found += " (as musterd last found)";
    checks.push_back(std::move(check));
  }
  return checks;
}

// Empty if the cluster is this user's own, or there is none.
std::string other_owner(const wire::Home& home) {
  struct stat about{};
  return ::stat(home.path.c_str(), &about) == 0 && about.st_uid != ::geteuid() ? user_name(about.st_uid) : "";
}

// On the controller's machine, muster.toml says under which name it runs jobs. If it runs none, it is a login host.
Patient as_configured(const wire::Home& home, const DoctorSettings& settings, Patient patient) {
  if (patient.joined || !settings.config.empty() || !settings.host.empty()) return patient;
  const Result<Config> config = load_config(home.config());
  if (!config || std::ranges::count(config->hosts, patient.name, &HostConfig::name) > 0) return patient;
  if (const auto local = std::ranges::find_if(config->hosts, &HostConfig::local); local != config->hosts.end()) {
    patient.name = local->name;
  } else if (config->network) {
    patient.role = settings.role.value_or(Role::kLogin);
  }
  return patient;
}

// As the controller will judge these facts when the host's agent reports them.
std::vector<Check> mismatches(const std::vector<HostEntry>& cluster, const Checkup& fresh) {
  Consensus consensus;
  for (const HostEntry& host : cluster) {
    Checkup reported = host.checkup.value_or(Checkup{});
    std::erase_if(reported.facts, [&](const Fact& fact) {
      const Fact* now = host.name == fresh.host ? find_fact(fresh, fact.name) : nullptr;
      return now != nullptr && now->value != fact.value;
    });
    consensus.hear(reported);
  }
  return consensus.mismatches(fresh);
}

}  // namespace

Result<bool> examine_host(const DoctorSettings& settings) {
  const Result<wire::Home> found = wire::Home::in_use();
  if (!found && settings.config.empty()) return std::unexpected(found.error());
  const wire::Home home = found.value_or(wire::Home{});
  MUSTER_ASSIGN(Patient patient, identify(home, settings));
  patient = as_configured(home, settings, patient);
  MUSTER_ASSIGN(Examination examination, prepare(home, patient, settings.config));
  examination.round.home = home.path;
  if (settings.config.empty()) examination.round.daemon_user = other_owner(home);

  // The named host's own entry, if its agent is this machine's.
  const std::string own_name = identify(home, {}).value_or(patient).name;
  const auto entry = std::ranges::find_if(examination.cluster, [&](const HostEntry& host) {
    return host.name == patient.name && (patient.joined ? host.name == own_name : !host.member);
  });
  const bool listed = entry != examination.cluster.end();
  if (listed && entry->connected && entry->checkup)
    examination.round.settled = known_to_daemon(*entry->checkup, examination.round.daemon_user.empty());

  HostReport report{.role = patient.role, .checkup = examination.round.run()};
  Checkup& checkup = report.checkup;
  checkup.host = patient.name;
  checkup.time = current_time();
  add_failures(checkup.checks, mismatches(examination.cluster, checkup));
  if (listed && entry->member && checkup.hardware) {
    if (auto excess = check_declared_size(entry->cpus, entry->memory, *checkup.hardware))
      checkup.checks.push_back(*std::move(excess));
  }
  if (examination.trouble) checkup.checks.push_back(*examination.trouble);
  print_host_report(report, examination.source, settings.json);
  return is_fit(report);
}

}  // namespace muster::admin
