#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "base/text.h"
#include "cli/admin/host_entries.h"
#include "cli/admin/invocation.h"
#include "cli/admin/json.h"
#include "cli/commands.h"
#include "cli/report/plain_table.h"

namespace muster::cli {
namespace {

struct HostsSettings {
  bool json{};
  bool force{};
  bool help{};
};

constexpr auto kHostsOptions = std::to_array<Option<HostsSettings>>({
    {{"json", 0, "", "list as one JSON object, with each host's hardware"}, turn_on<&HostsSettings::json>},
    {{"force", 0, "", "remove a host even if jobs run there; they are requeued or end as NODE_FAIL"},
     turn_on<&HostsSettings::force>},
    {kHelpFlag, turn_on<&HostsSettings::help>},
});

std::string reason_of(const HostEntry& host) {
  return host.status.reason.empty() ? host.port_problem.value_or("") : host.status.reason;
}

Json to_json(const HostEntry& host) {
  const Member member = host.member.value_or(Member{});
  Json json{{"name", host.name},
            {"role", name_of(member.role)},
            {"admin", member.admin},
            {"state", state_word(host.status.service, host.connected)},
            {"reason", reason_of(host)},
            {"cpus", count_of(host.cpus)},
            {"memory_mib", host.memory.value},
            {"gpus", host.gpus}};
  if (!host.member) return json;
  json["joined"] = json_time(member.joined);
  json["certificate_expires"] = json_time(member.certificate_expiry);
  json["address"] = member.address;
  json["version"] = member.version;
  json["hardware"] = cli::to_json(member.hardware);
  return json;
}

Cells to_row(const HostEntry& host) {
  const Member member = host.member.value_or(Member{});
  const auto if_compute = [&](std::string text) { return member.role == Role::kCompute ? std::move(text) : "-"; };
  return {host.name,
          fmt::format("{}{}", name_of(member.role), member.admin ? "+admin" : ""),
          std::string(state_word(host.status.service, host.connected)),
          if_compute(std::to_string(count_of(host.cpus))),
          if_compute(fmt::format("{:.1f}G", static_cast<double>(host.memory.value) / 1024)),
          if_compute(std::to_string(host.gpus)),
          member.address.empty() ? "-" : member.address,
          host.member ? format_time(member.certificate_expiry, "%Y-%m-%d") : "-",
          reason_of(host)};
}

void print_table(const std::vector<HostEntry>& hosts) {
  std::vector<Cells> rows{{"HOST", "ROLE", "STATE", "CPUS", "MEMORY", "GPUS", "ADDRESS", "CERTIFIED_TO", "REASON"}};
  std::ranges::transform(hosts, std::back_inserter(rows), to_row);
  print_lines(format_table(rows));
}

Result<> list(const HostsSettings& settings) {
  MUSTER_ASSIGN(wire::Client client, wire::Client::connect());
  MUSTER_ASSIGN(const std::vector<HostEntry> hosts, fetch_hosts(client, false));
  if (!settings.json) {
    print_table(hosts);
    return {};
  }
  Json entries = Json::array();
  for (const HostEntry& host : hosts) entries.push_back(to_json(host));
  print_json({{"hosts", entries}});
  return {};
}

Result<> remove(const HostsSettings& settings, const std::string& names) {
  MUSTER_ASSIGN(wire::Client client, wire::Client::connect());
  MUSTER_TRY(client.call(RemoveHosts{.hosts = names, .force = settings.force}));
  print(fmt::format("Removed and revoked: {}.\n", printable(names)));
  return {};
}

}  // namespace

int hosts(Arguments arguments) {
  constexpr std::string_view kUsage = "muster hosts [--json] | muster hosts remove HOSTS [--force]";
  HostsSettings settings;
  const auto words = apply_options(arguments, kHostsOptions, settings);
  if (!words) return report(words.error(), 2);
  if (settings.help) {
    print(format_help(
        kUsage, "Lists the compute and login hosts, or takes some out of the cluster and revokes their certificates.",
        flags_of(kHostsOptions)));
    return 0;
  }
  const bool lists = (words->empty() || *words == std::vector<std::string>{"list"}) && !settings.force;
  const bool removes = words->size() >= 2 && words->front() == "remove" && !settings.json;
  if (!lists && !removes)
    return report({.cause = "this is not a use that it knows", .remedy = fmt::format("write `{}`", kUsage)}, 2);
  const Result<> outcome = lists ? list(settings) : remove(settings, join(std::span(*words).subspan(1), ","));
  return outcome ? 0 : report(outcome.error());
}

}  // namespace muster::cli
