#include "admin/import/slurm_partitions.h"

#include <algorithm>
#include <array>
#include <set>

#include <fmt/core.h>

#include "admin/import/slurm_keys.h"
#include "admin/import/toml_text.h"
#include "base/hostlist.h"
#include "base/text.h"

namespace muster::admin::importer {
namespace {

constexpr auto kSetKeys = std::to_array<std::string_view>({"NodeSet", "Nodes", "Feature"});
constexpr auto kPartitionKeys =
    std::to_array<std::string_view>({"PartitionName", "Nodes", "Default", "MaxTime", "DefaultTime", "State"});

using Names = std::set<std::string>;

struct Partition {
  Record record;
  std::string name;
  std::optional<Names> hosts;  // None for Nodes=ALL.
  Seconds max_time = kUnlimited;
  Seconds default_time = kUnlimited;
  bool wants_default{};
  std::string closed;  // Why no job could run in it, if so.
};

Result<Seconds> time_in(const Setting* setting) {
  if (setting == nullptr || equals_ignoring_case(setting->value, "none")) return kUnlimited;
  return setting->located(parse_time_limit(setting->value));
}

Result<bool> yes_in(const Setting* setting) {
  const std::string value = setting != nullptr ? to_lower(setting->value) : "no";
  if (value == "yes" || value == "up" || value == "true" || value == "1") return true;
  if (value == "no" || value == "down" || value == "false" || value == "0") return false;
  return setting->mistake(in_quotes(setting->value) + " is neither YES nor NO", "write one of those");
}

class PartitionReader {
 public:
  PartitionReader(const SlurmHosts& hosts, Sharing sharing, Remarks& remarks)
      : hosts_(hosts), sharing_(sharing), remarks_(remarks), translated_(sharing_keys(sharing.accounting)) {
    translated_.insert(translated_.end(), kPartitionKeys.begin(), kPartitionKeys.end());
  }

  Result<> read_set(const Record& record) {
    account_for(record, Section::kNodeSet, kSetKeys, remarks_);
    MUSTER_ASSIGN(Names names, members(record.find("Nodes")));
    if (const Setting* feature = record.find("Feature")) {
      const std::string wanted = allowed_name(feature->value, *feature, remarks_);
      for (const auto& [name, host] : hosts_) {
        if (std::ranges::count(host.hardware.features, wanted) > 0) names.insert(name);
      }
    }
    sets_[record.head().value] = std::move(names);
    remarks_.add(record.head(), Fate::kChanged, "sets have no names: partitions list their hosts");
    return {};
  }

  Result<> read_partition(const Record& line) {
    account_for(line, Section::kPartition, translated_, remarks_);
    if (equals_ignoring_case(line.head().value, "default")) {
      defaults_ = line.over(defaults_);
      return {};
    }
    Partition partition{.record = line.over(defaults_), .name = allowed_name(line.head().value, line.head(), remarks_)};
    if (!names_.insert(partition.name).second)
      return line.head().mistake(fmt::format("the partition {} is declared twice", partition.name), "keep one line");
    if (const Setting* nodes = partition.record.find("Nodes"); !is_all(nodes)) {
      MUSTER_ASSIGN(partition.hosts, members(nodes));
    }
    MUSTER_ASSIGN(partition.wants_default, yes_in(partition.record.find("Default")));
    MUSTER_TRY(read_times(partition));
    MUSTER_TRY(read_state(partition));
    MUSTER_ASSIGN(const std::int64_t tier, tier_in(partition.record));
    sharing_.top_tier = partitions_.empty() ? tier : std::max(sharing_.top_tier, tier);
    partitions_.push_back(std::move(partition));
    return {};
  }

  Result<std::string> toml() {
    const Partition* chosen = choose_default();
    std::string text;
    for (const Partition& partition : partitions_) {
      MUSTER_ASSIGN(const std::string table, table_of(partition, &partition == chosen));
      text += table;
    }
    return text;
  }

 private:
  Result<std::string> table_of(const Partition& partition, bool is_default) {
    TomlTable table("[[partitions]]");
    if (const auto rules = access_rules_of(partition.record, translated_); !rules.empty())
      table.comment(fmt::format("WARNING: Muster does not enforce {}", join(rules, " ")));
    table.set("name", toml_string(partition.name));
    if (partition.hosts) table.set("hosts", toml_hostlist({partition.hosts->begin(), partition.hosts->end()}));
    if (is_default) table.set("default", "true");
    const bool has_gpus = std::ranges::any_of(hosts_, [&](const auto& host) {
      return !host.second.hardware.gpus.empty() && (!partition.hosts || partition.hosts->contains(host.first));
    });
    MUSTER_ASSIGN(const Seconds of_qos, write_sharing(partition.record, has_gpus, sharing_, table, remarks_));
    const Seconds max_time = std::min(partition.max_time, of_qos);
    if (max_time != kUnlimited) table.set("max_time", toml_span(max_time));
    if (partition.default_time < max_time) table.set("default_time", toml_span(partition.default_time));
    if (partition.closed.empty()) return table.text();
    table.comment(fmt::format("Left out, since {}.", partition.closed));
    return table.commented_out();
  }

  static bool is_all(const Setting* nodes) { return nodes != nullptr && equals_ignoring_case(nodes->value, "all"); }

  Result<Names> members(const Setting* nodes) {
    Names names;
    if (nodes == nullptr) return names;
    if (is_all(nodes)) {
      for (const auto& [name, host] : hosts_) names.insert(name);
      return names;
    }
    MUSTER_ASSIGN(const std::vector<std::string> listed, nodes->located(expand_hostlist(nodes->value)));
    std::vector<std::string> unknown;
    for (const std::string& name : listed) {
      if (const auto set = sets_.find(name); set != sets_.end()) {
        names.insert(set->second.begin(), set->second.end());
      } else if (hosts_.contains(name)) {
        names.insert(name);
      } else {
        unknown.push_back(name);
      }
    }
    if (!unknown.empty()) {
      remarks_.warn(*nodes, Fate::kChanged,
                    fmt::format("left out, as no NodeName line declares them: {}", compress_hostlist(unknown)));
    }
    return names;
  }

  Result<> read_times(Partition& partition) {
    const Setting* usual = partition.record.find("DefaultTime");
    MUSTER_ASSIGN(partition.max_time, time_in(partition.record.find("MaxTime")));
    MUSTER_ASSIGN(partition.default_time, time_in(usual));
    if (partition.default_time != kUnlimited && partition.default_time > partition.max_time) {
      remarks_.add(*usual, Fate::kChanged,
                   fmt::format("this is over the MaxTime of {}, which jobs get in its place", partition.name));
    }
    return {};
  }

  // muster.toml cannot close a partition, and to open one that the site had closed would be the worse mistake.
  Result<> read_state(Partition& partition) {
    const Setting* state = partition.record.find("State");
    const std::string value = state != nullptr ? to_upper(state->value) : "UP";
    if (value == "DOWN" || value == "DRAIN" || value == "INACTIVE") {
      partition.closed = fmt::format("it was {}, and this file cannot close a partition", value);
      remarks_.add(
          *state, Fate::kNoEquivalent,
          "only `scontrol update PartitionName=NAME State=STATE` closes a partition, so this one is commented out");
    } else if (value != "UP") {
      return state->mistake(in_quotes(state->value) + " is not a partition's state",
                            "write UP, DOWN, DRAIN or INACTIVE");
    } else if (partition.hosts && partition.hosts->empty()) {
      partition.closed = "it has no hosts";
      remarks_.add(partition.record.head(), Fate::kNoEquivalent,
                   "a partition needs hosts, so this one is commented out");
    }
    return {};
  }

  // As in Slurm, the last to ask has it.
  const Partition* choose_default() {
    const Partition* first = nullptr;
    const Partition* chosen = nullptr;
    for (const Partition& partition : partitions_) {
      if (!partition.closed.empty()) continue;
      if (first == nullptr) first = &partition;
      if (!partition.wants_default) continue;
      if (chosen != nullptr)
        remarks_.add(chosen->record.head(), Fate::kChanged, "a later partition is the default, and only one can be");
      chosen = &partition;
    }
    if (first != nullptr && chosen == nullptr) {
      remarks_.add(first->record.head(), Fate::kChanged, "no open partition was the default, so this one now is");
    } else if (first == nullptr && !partitions_.empty()) {
      remarks_.warn(partitions_.front().record.head(), Fate::kChanged,
                    "no partition is left, so Muster will run jobs on every host, in one named general");
    }
    return chosen != nullptr ? chosen : first;
  }

  const SlurmHosts& hosts_;
  Sharing sharing_;
  Remarks& remarks_;
  std::vector<std::string_view> translated_;
  std::map<std::string, Names> sets_;
  Record defaults_;
  Names names_;
  std::vector<Partition> partitions_;
};

}  // namespace

Result<std::string> partitions_toml(std::span<const Record> node_sets, std::span<const Record> partitions,
                                    const SlurmHosts& hosts, Sharing sharing, Remarks& remarks) {
  PartitionReader reader(hosts, sharing, remarks);
  for (const Record& record : node_sets) MUSTER_TRY(reader.read_set(record));
  for (const Record& record : partitions) MUSTER_TRY(reader.read_partition(record));
  return reader.toml();
}

}  // namespace muster::admin::importer
