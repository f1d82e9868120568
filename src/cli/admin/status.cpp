#include <array>

#include <fmt/core.h>

#include "base/hostlist.h"
#include "base/system.h"
#include "base/text.h"
#include "cli/admin/host_entries.h"
#include "cli/admin/invocation.h"
#include "cli/admin/json.h"
#include "cli/admin/summary.h"
#include "cli/commands.h"
#include "cli/common/connection.h"
#include "cli/json_views.h"
#include "cli/report/host_values.h"
#include "cli/report/reservation_values.h"
#include "wire/client.h"

namespace muster::cli {
namespace {

struct StatusSettings {
  bool json{};
  bool help{};
};

constexpr auto kStatusOptions = std::to_array<Option<StatusSettings>>({
    {{"json", 0, "", "print one JSON object"}, turn_on<&StatusSettings::json>},
    {kHelpFlag, turn_on<&StatusSettings::help>},
});

struct Findings {
  ControllerStatus controller;
  ClusterView cluster;
};

Result<Findings> ask(const wire::Home& home) {
  MUSTER_ASSIGN(wire::Client client, wire::Client::connect(home, Milliseconds{0}));
  Findings found;
  MUSTER_ASSIGN(found.controller, client.call(Ping{}, wire::kConnectPatience));
  MUSTER_ASSIGN(found.cluster, fetch_cluster(client));
  return found;
}

std::string_view state_of(const HostView& host) {
  return awaits_pilot(host) ? "no pilot" : state_word(host.status.service, host.responding);
}

bool has_leaders_configuration(const Leadership& leadership, const ControllerEntry& entry) {
  const ControllerEntry* leader = leadership.find(leadership.leader);
  return leader == nullptr || leader->configuration == entry.configuration;
}

std::string_view state_of(const Leadership& leadership, const ControllerEntry& entry) {
  if (entry.seat.name == leadership.leader) return "leader";
  return entry.up ? "standby" : "down";
}

Json controllers_json(const Leadership& leadership) {
  Json list = Json::array();
  for (const ControllerEntry& entry : leadership.controllers) {
    list.push_back({{"name", entry.seat.name},
                    {"state", state_of(leadership, entry)},
                    {"addresses", entry.seat.addresses},
                    {"port", entry.seat.port},
                    {"same_configuration", has_leaders_configuration(leadership, entry)}});
  }
  return list;
}

Json to_json(const Result<Findings>& found, const wire::Home& home) {
  Json json{{"up", found.has_value()}, {"home", home.path}};
  if (!found) {
    json["problem"] = describe(found.error());
    return json;
  }
  const ControllerStatus& controller = found->controller;
  json["cluster"] = controller.cluster;
  json["version"] = controller.version;
  json["owner"] = user_name(controller.owner);
  json["started"] = json_time(controller.started);
  if (controller.leadership.epoch != 0) {
    json["epoch"] = controller.leadership.epoch;
    json["controllers"] = controllers_json(controller.leadership);
  }
  json["jobs"] = {{"running", controller.running_jobs}, {"waiting", controller.waiting_jobs}};
  json["hosts"] = Json::array();
  for (const HostView& host : found->cluster.hosts) {
    json["hosts"].push_back({{"name", host.config.name},
                             {"state", state_of(host)},
                             {"cpus", count_of(host.config.cpus)},
                             {"memory_mib", host.config.memory.value},
                             {"gpus", std::ranges::count(host.config.devices, kGpu, &Device::kind)}});
  }
  json["reservations"] = reservations_json(found->cluster);
  if (!controller.store_problem.empty()) json["problem"] = controller.store_problem;
  return json;
}

void print_text(const Findings& found, const wire::Home& home) {
  const ControllerStatus& controller = found.controller;
  std::vector<HostConfig> hosts;
  std::map<std::string_view, std::vector<std::string>> by_state;
  for (const HostView& host : found.cluster.hosts) {
    if (!awaits_pilot(host)) hosts.push_back(host.config);
    by_state[state_of(host)].push_back(host.config.name);
  }
  const auto line = [](std::string_view label, std::string_view text) {
    print(fmt::format("{:9}{}\n", label, printable(text)));
  };
  line("Cluster", fmt::format("{} is up since {}, on Muster {}", controller.cluster, format_time(controller.started),
                              controller.version));
  line("Serves", controller.owner == 0 ? "every user" : "only " + user_name(controller.owner));
  line("Folder", home.path);
  const Leadership& leadership = controller.leadership;
  if (leadership.epoch != 0) line("Leader", fmt::format("{}, in epoch {}", leadership.leader, leadership.epoch));
  for (const ControllerEntry& entry : leadership.controllers) {
    if (entry.seat.name == leadership.leader) continue;
    line("Standby",
         fmt::format("{} is {}{}", entry.seat.name, entry.up ? "ready" : "down",
                     has_leaders_configuration(leadership, entry) ? "" : "; its muster.toml is not the leader's"));
  }
  line("Has", summarise(hosts));
  for (const auto& [state, names] : by_state) line("Hosts", fmt::format("{}: {}", state, compress_hostlist(names)));
  for (const Reservation& reservation : found.cluster.reservations) {
    const Span span = shown_span(reservation, found.cluster.time);
    line("Reserved",
         fmt::format("{} for {}{}, from {} to {}", compress_hostlist(reserved_hosts(reservation, found.cluster)),
                     reservation.name, reservation.maintenance ? " (maintenance)" : "", format_time(span.from),
                     format_time(span.until)));
  }
  line("Jobs", fmt::format("{} running, {} waiting", controller.running_jobs, controller.waiting_jobs));
  if (!controller.store_problem.empty()) line("Problem", controller.store_problem);
}

Result<> show_status(const StatusSettings& settings) {
  MUSTER_ASSIGN(const wire::Home home, wire::Home::in_use());
  const Result<Findings> found = ask(home);
  if (settings.json) print_json(to_json(found, home));
  if (!found) return std::unexpected(found.error());
  if (!settings.json) print_text(*found, home);
  return {};
}

}  // namespace

Json reservations_json(const ClusterView& cluster) {
  Json list = Json::array();
  for (const Reservation& reservation : cluster.reservations) {
    const Span span = shown_span(reservation, cluster.time);
    list.push_back({{"name", reservation.name},
                    {"hosts", reserved_hosts(reservation, cluster)},
                    {"start", json_time(span.from)},
                    {"end", json_time(span.until)},
                    {"maintenance", reservation.maintenance}});
  }
  return list;
}

int status(Arguments arguments) {
  return invoke(arguments, kStatusOptions, "Shows the cluster's hosts and jobs in brief. Exits 1 if it is not up.",
                show_status);
}

}  // namespace muster::cli
