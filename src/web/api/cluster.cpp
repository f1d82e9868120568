// Hosts, devices and partitions.

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "base/hostlist.h"
#include "base/text.h"
#include "cli/common/connection.h"
#include "cli/json_views.h"
#include "cli/watch/live.h"
#include "cli/watch/views_json.h"
#include "web/api/call.h"
#include "web/api/values.h"

namespace muster::web::api {
namespace {

Result<> describe_cluster(Call& call) {
  MUSTER_ASSIGN(const ControllerStatus status, call.ask(Ping{}));
  MUSTER_ASSIGN(wire::Client* const client, call.controller());
  MUSTER_ASSIGN(const ClusterView cluster, cli::fetch_cluster(*client));
  return call.reply({{"name", status.cluster},
                     {"version", status.version},
                     {"started", cli::json_time(status.started)},
                     {"jobs", {{"running", status.running_jobs}, {"waiting", status.waiting_jobs}}},
                     {"problem", text_or_null(status.store_problem)},
                     {"reservations", cli::reservations_json(cluster)}});
}

Json host_json(const LiveHost& host, TimePoint now) {
  Json json = cli::live_host_json(host, std::nullopt, now);
  json["features"] = host.host.config.features;
  json["cpus_allocated"] = as_number(host.host.cpus_used);
  json["memory_allocated_mib"] = host.host.memory_used.value;
  return json;
}

Result<> list_hosts(Call& call) {
  GetLive query{.hosts = call.text("name"), .after = call.text("after")};
  MUSTER_ASSIGN(query.with_samples, call.flag("samples"));
  MUSTER_ASSIGN(const std::uint32_t limit, call.page_size());
  LivePage all;
  bool more = true;
  while (more && all.hosts.size() < limit) {
    MUSTER_ASSIGN(LivePage page, call.ask(query));
    more = cli::gather(all, std::move(page), query);
  }
  more = more || all.hosts.size() > limit;
  if (more) all.hosts.resize(limit);
  Json hosts = Json::array();
  for (const LiveHost& host : all.hosts) hosts.push_back(host_json(host, all.now));
  return call.reply({{"time", cli::json_time(all.now)},
                     {"hosts", std::move(hosts)},
                     {"next", more ? Json(all.hosts.back().host.config.name) : Json()}});
}

Result<> count_devices(Call& call) {
  MUSTER_ASSIGN(wire::Client* const client, call.controller());
  MUSTER_ASSIGN(const LivePage page, cli::fetch_live(*client, {}));
  return call.exchange().reply(typed_response("application/json", cli::inventory_json(cli::take_inventory(page))));
}

Json device_choices(std::span<const HostConfig* const> hosts) {
  using Sort = std::pair<std::string, std::string>;  // Kind and type.
  struct Supply {
    std::uint32_t total{};
    std::uint32_t most_on_a_host{};
  };
  std::map<Sort, Supply> supplies;
  for (const HostConfig* host : hosts) {
    std::map<Sort, std::uint32_t> here;
    for (const Device& device : host->devices) {
      const Sort sort{device.kind, device.type};
      Supply& supply = supplies[sort];
      ++supply.total;
      supply.most_on_a_host = std::max(supply.most_on_a_host, ++here[sort]);
    }
  }
  Json choices = Json::array();
  for (const auto& [sort, supply] : supplies) {
    choices.push_back({{"kind", sort.first},
                       {"type", text_or_null(sort.second)},
                       {"total", supply.total},
                       {"most_on_a_host", supply.most_on_a_host}});
  }
  return choices;
}

Json partition_json(const PartitionView& partition, const ClusterView& cluster) {
  constexpr auto kStates = std::to_array<std::string_view>({"up", "down", "drain", "inactive"});
  const PartitionConfig& config = partition.config;
  const std::set<std::string_view> members(config.hosts.begin(), config.hosts.end());
  std::vector<const HostConfig*> hosts;
  std::set<std::string> features;
  Milli cpus;
  Mebibytes memory;
  for (const HostView& host : cluster.hosts) {
    if (!members.contains(host.config.name)) continue;
    hosts.push_back(&host.config);
    features.insert(host.config.features.begin(), host.config.features.end());
    cpus = std::max(cpus, host.config.cpus);
    memory = std::max(memory, host.config.memory);
  }
  return {{"name", config.name},
          {"state", kStates.at(std::to_underlying(partition.state))},
          {"default", config.is_default},
          {"preemptible", partition.preemptible},
          {"hosts", compress_hostlist(config.hosts)},
          {"host_count", hosts.size()},
          {"max_time_seconds", seconds_or_null(config.max_time)},
          {"default_time_seconds", seconds_or_null(config.default_time.value_or(config.max_time))},
          {"most_cpus_on_a_host", count_of(cpus)},
          {"most_memory_on_a_host_mib", memory.value},
          {"features", features},
          {"devices", device_choices(hosts)}};
}

Result<> list_partitions(Call& call) {
  MUSTER_ASSIGN(wire::Client* const client, call.controller());
  MUSTER_ASSIGN(const ClusterView cluster, cli::fetch_cluster(*client));
  Json partitions = Json::array();
  for (const PartitionView& partition : cluster.partitions) partitions.push_back(partition_json(partition, cluster));
  return call.reply({{"partitions", std::move(partitions)}});
}

constexpr auto kClusterRoutes = std::to_array<Route>({
    {"GET", "/cluster", describe_cluster},
    {"GET", "/hosts", list_hosts, "name,samples,limit,after"},
    {"GET", "/devices", count_devices},
    {"GET", "/partitions", list_partitions},
});

}  // namespace

std::span<const Route> cluster_routes() { return kClusterRoutes; }

}  // namespace muster::web::api
