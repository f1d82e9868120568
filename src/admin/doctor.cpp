#include "admin/doctor.h"

#include <algorithm>
#include <array>

#include "admin/commands.h"
#include "base/system.h"
#include "base/text.h"
#include "cli/admin/host_entries.h"
#include "cli/admin/invocation.h"
#include "model/membership.h"

namespace muster::admin {
namespace {

template <auto Member>
Result<> set_path(DoctorSettings& settings, std::string_view value) {
  if (value.empty()) return fail(Errc::kBadValue, "the path is empty", "name a file");
  settings.*Member = value;
  return {};
}

Result<> set_host(DoctorSettings& settings, std::string_view value) {
  if (!is_name(value)) return fail(Errc::kBadValue, in_quotes(value) + " is not a host's name", "name one host");
  settings.host = value;
  return {};
}

Result<> set_role(DoctorSettings& settings, std::string_view value) {
  MUSTER_ASSIGN(settings.role, parse_role(value));
  return {};
}

constexpr auto kDoctorOptions = std::to_array<cli::Option<DoctorSettings>>({
    {{"config", 0, "FILE", "take the requirements from this file, and ask no cluster"},
     set_path<&DoctorSettings::config>},
    {{"host", 0, "NAME", "check this machine against what is required of that host"}, set_host},
    {{"role", 0, "ROLE", "check it as a compute or a login host"}, set_role},
    {{"cluster", 0, "", "show every host's failures, and where hosts differ"}, cli::turn_on<&DoctorSettings::cluster>},
    {{"latest", 0, "", "with --cluster: show the latest results, without checking again"},
     cli::turn_on<&DoctorSettings::latest>},
    {{"json", 0, "", "print one JSON object"}, cli::turn_on<&DoctorSettings::json>},
    {{"for-agent", 0, "HOME", ""}, set_path<&DoctorSettings::agent_home>},
    {{"routine", 0, "", ""}, cli::turn_on<&DoctorSettings::routine>},
    {cli::kHelpFlag, cli::turn_on<&DoctorSettings::help>},
});

Result<> examine(const DoctorSettings& settings) {
  if (!settings.agent_home.empty()) return examine_for_agent(settings);
  if (settings.cluster && (!settings.config.empty() || !settings.host.empty() || settings.role)) {
    return fail(Errc::kBadValue, "--cluster does not go with --config, --host or --role",
                "those three are for checking this machine");
  }
  if (settings.latest && !settings.cluster) return fail(Errc::kBadValue, "--latest needs --cluster", "give both");
  MUSTER_ASSIGN(const bool fit, settings.cluster ? examine_cluster(settings) : examine_host(settings));
  if (fit) return {};
  return fail(Errc::kWrongState, settings.cluster ? "not every host is fit" : "this host is not fit");
}

}  // namespace

Result<Patient> identify(const wire::Home& home, const DoctorSettings& settings) {
  Result<Membership> membership = load_membership(home.membership());
  if (!membership && membership.error().code != Errc::kNotFound && settings.config.empty())
    return std::unexpected(std::move(membership).error());
  Patient patient{.name = this_host_name(), .role = Role::kCompute};
  if (membership) patient = {.name = membership->name, .role = membership->role, .joined = true};
  if (!settings.host.empty()) patient.name = settings.host;
  if (settings.role) patient.role = *settings.role;
  return patient;
}

Result<fitness::Round> ask_for_round(wire::Client& client, const Patient& patient) {
  const TimePoint asked = current_time();
  MUSTER_ASSIGN(const ConfigurationText answer, client.call(GetConfiguration{}, kDoctorPatience));
  const Milliseconds round_trip = std::chrono::abs(current_time() - asked);
  Result<Requirements> requirements = requirements_for(answer.text, patient.name, patient.role);
  if (!requirements) {
    return fail(Errc::kBadValue, "this release cannot read the controller's muster.toml: " + requirements.error().cause,
                "upgrade Muster on this host");
  }
  return fitness::Round{.host = patient.name,
                        .requirements = *std::move(requirements),
                        .clock = {{.ahead = asked + round_trip / 2 - answer.now, .round_trip = round_trip}}};
}

Result<std::vector<HostEntry>> list_checkups(wire::Client& client) {
  MUSTER_ASSIGN(std::vector<HostEntry> hosts, cli::fetch_hosts(client, true));
  for (HostEntry& host : hosts) {
    if (host.checkup && host.checkup->checks.empty()) host.checkup.reset();
  }
  return hosts;
}

void add_failures(std::vector<Check>& checks, const std::vector<Check>& failures) {
  for (const Check& failure : failures) {
    const auto same = std::ranges::find(checks, failure.name, &Check::name);
    (same != checks.end() && same->grade != Grade::kFail ? *same : checks.emplace_back()) = failure;
  }
}

int doctor(cli::Arguments arguments) {
  return cli::invoke(arguments, kDoctorOptions,
                     "Checks this host against what the cluster requires, with a line for each check and the remedy\n"
                     "for each that does not pass. Exits 1 if one fails.",
                     examine);
}

}  // namespace muster::admin
