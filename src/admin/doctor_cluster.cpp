#include <algorithm>
#include <map>
#include <thread>

#include <fmt/core.h>

#include "admin/doctor.h"
#include "admin/doctor_report.h"
#include "cli/common/command.h"
#include "fitness/findings.h"
#include "model/consensus.h"

namespace muster::admin {
namespace {

using Clock = std::chrono::steady_clock;

struct Survey {
  std::vector<HostEntry> hosts;
  TimePoint asked;  // By the controller's clock; the epoch if the hosts were not asked to check again.

  [[nodiscard]] bool awaits(const HostEntry& host) const {
    return host.connected && (!host.checkup || host.checkup->time < asked);
  }
};

Result<Survey> latest_survey(wire::Client& client) {
  MUSTER_ASSIGN(std::vector<HostEntry> hosts, list_checkups(client));
  return Survey{.hosts = std::move(hosts)};
}

Result<Survey> take_survey(wire::Client& client) {
  MUSTER_ASSIGN(const ConfigurationText configuration, client.call(GetConfiguration{}));
  Survey survey;
  if (const Result<Done> ordered = client.call(RecheckHosts{}); !ordered) {
    if (ordered.error().code != Errc::kDenied) return std::unexpected(ordered.error());
    cli::note("these are the hosts' latest results; only an admin can have them checked now");
    return latest_survey(client);
  }
  survey.asked = configuration.now;
  const Requirements any = requirements_for(configuration.text, "", Role::kCompute).value_or(Requirements{});
  const auto deadline = Clock::now() + fitness::time_limit_of(any.settings) + kDoctorPatience;
  for (Milliseconds pause{25};; pause = std::min(pause * 2, Milliseconds{1000})) {
    std::this_thread::sleep_for(pause);
    MUSTER_ASSIGN(survey.hosts, list_checkups(client));
    const auto awaited = [&](const HostEntry& host) { return survey.awaits(host); };
    if (std::ranges::none_of(survey.hosts, awaited) || Clock::now() >= deadline) return survey;
  }
}

std::vector<HostReport> reports_of(const Survey& survey) {
  Consensus consensus;
  for (const HostEntry& host : survey.hosts) {
    if (host.checkup) consensus.hear(*host.checkup);
  }
  std::vector<HostReport> reports;
  for (const HostEntry& host : survey.hosts) {
    Checkup checkup = host.checkup.value_or(Checkup{.host = host.name});
    add_failures(checkup.checks, consensus.mismatches(checkup));
    if (!host.connected || survey.awaits(host)) {
      checkup.checks.push_back(
          fitness::warning("agent",
                           fmt::format("{}, {}", host.connected ? "has not answered" : "not connected",
                                       host.checkup ? "so these are its last results" : "and has never been checked"),
                           "run `muster up` and `muster doctor` there"));
    }
    reports.push_back({.role = host.member ? host.member->role : Role::kCompute,
                       .checkup = std::move(checkup),
                       .connected = host.connected});
  }
  return reports;
}

// A host that does not give a fact, as it is not required of it, is not compared on it.
std::vector<Difference> find_differences(const std::vector<HostReport>& hosts) {
  std::map<std::pair<Role, std::string>, std::map<std::string, std::vector<std::string>>> holders;
  for (const HostReport& host : hosts) {
    for (const Fact& fact : facts_of(host.checkup))
      holders[{host.role, fact.name}][fact.value].push_back(host.checkup.host);
  }
  std::vector<Difference> differences;
  for (const auto& [subject, values] : holders) {
    if (values.size() < 2) continue;
    Difference difference{.role = subject.first, .name = subject.second};
    for (const auto& [value, names] : values) difference.groups.push_back({.value = value, .hosts = names});
    std::ranges::stable_sort(difference.groups, std::greater(),
                             [](const Difference::Group& group) { return group.hosts.size(); });
    differences.push_back(std::move(difference));
  }
  return differences;
}

}  // namespace

Result<bool> examine_cluster(const DoctorSettings& settings) {
  MUSTER_ASSIGN(wire::Client client, wire::Client::connect());
  MUSTER_ASSIGN(const Survey survey, settings.latest ? latest_survey(client) : take_survey(client));
  const std::vector<HostReport> hosts = reports_of(survey);
  print_cluster_report(hosts, find_differences(hosts), settings.json);
  return std::ranges::all_of(hosts, is_fit);
}

}  // namespace muster::admin
