#include "cli/report/host_rows.h"

#include <algorithm>
#include <unordered_map>

#include "cli/report/host_values.h"

namespace muster::cli {
namespace {

// Equal for hosts that may share a row.
std::string likeness(const HostRow& alone, std::span<const Column> columns, bool exact) {
  std::string key;
  for (const Column& column : columns) {
    const Grouping grouping = grouping_of(column.field);
    if (grouping == Grouping::kSums || (grouping == Grouping::kSplitsWhenExact && !exact)) continue;
    key += host_fields()[column.field].text(alone);
    key += '\0';
  }
  return key;
}

bool names_partitions(std::span<const Column> columns) {
  return std::ranges::any_of(
      columns, [](const Column& column) { return host_fields()[column.field].name.header == "PARTITION"; });
}

std::vector<const HostView*> admitted_hosts(const ClusterView& cluster, const PartitionConfig& partition,
                                            const HostChoices& choices) {
  std::vector<const HostView*> hosts;
  for (const std::string& name : partition.hosts) {
    const HostView* host = find_host(cluster, name);
    if (host != nullptr && choices.admits(*host)) hosts.push_back(host);
  }
  return hosts;
}

}  // namespace

std::vector<HostRow> host_rows(const ClusterView& cluster, const HostChoices& choices,
                               std::span<const Column> columns) {
  std::vector<HostRow> rows;
  std::unordered_map<std::string, std::size_t> row_for;
  for (const PartitionView& partition : cluster.partitions) {
    if (!choices.partitions.empty() && std::ranges::count(choices.partitions, partition.config.name) == 0) continue;
    const std::int64_t place = &partition - cluster.partitions.data();
    const std::vector<const HostView*> hosts = admitted_hosts(cluster, partition.config, choices);
    if (hosts.empty() && !choices.row_per_host && names_partitions(columns))
      rows.push_back({.partition = &partition, .partition_place = place});
    for (const HostView* host : hosts) {
      HostRow alone{.partition = &partition, .partition_place = place, .hosts = {host}};
      const std::size_t row =
          choices.row_per_host
              ? rows.size()
              : row_for.try_emplace(likeness(alone, columns, choices.exact), rows.size()).first->second;
      if (row == rows.size()) {
        rows.push_back(std::move(alone));
      } else {
        rows[row].hosts.push_back(host);
      }
    }
  }
  // A host comes up once for each of its partitions.
  for (HostRow& row : rows) {
    std::ranges::sort(row.hosts);
    row.hosts.erase(std::ranges::unique(row.hosts).begin(), row.hosts.end());
  }
  return rows;
}

}  // namespace muster::cli
