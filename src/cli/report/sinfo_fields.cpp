#include "cli/report/sinfo_fields.h"

#include <array>

#include <fmt/core.h>

#include "base/system.h"
#include "base/text.h"
#include "cli/report/host_values.h"
#include "cli/report/spelling.h"

namespace muster::cli {
namespace {

using Row = const HostRow&;
using Host = const HostView&;
using Number = std::int64_t;

struct Entry {
  Field<HostRow> field;
  Grouping grouping{};
};

// A value that the row's hosts share.
template <std::string (*Text)(Host), Literal IfNoHosts = "(null)">
std::string shared(Row r) {
  return r.hosts.empty() ? IfNoHosts.letters.data() : Text(*r.hosts.front());
}

template <Number (*Value)(Host)>
Number least(Row r) {
  return r.hosts.empty() ? 0 : Value(*std::ranges::min(r.hosts, {}, [](const HostView* host) { return Value(*host); }));
}

// "8", or "8+" if some hosts have more.
template <Number (*Value)(Host)>
std::string at_least(Row r) {
  const Number lowest = least<Value>(r);
  const bool varies = std::ranges::any_of(r.hosts, [&](const HostView* host) { return Value(*host) != lowest; });
  return fmt::format("{}{}", lowest, varies ? "+" : "");
}

template <Number (*Value)(Host)>
consteval Entry amount(FieldName name, Grouping grouping = Grouping::kSplitsWhenExact) {
  return {{name, at_least<Value>, least<Value>}, grouping};
}

Number cpus(Host host) { return count_of(host.config.cpus); }
Number sockets(Host host) { return topology_of(host).sockets; }
Number cores(Host host) { return topology_of(host).cores_per_socket; }
Number threads(Host host) { return topology_of(host).threads_per_core; }
std::string topology(Row r) {
  return fmt::format("{}:{}:{}", at_least<sockets>(r), at_least<cores>(r), at_least<threads>(r));
}
Number memory(Host host) { return host.config.memory.value; }
Number memory_used(Host host) { return host.memory_used.value; }

std::string host_name(Host host) { return host.config.name; }
std::string reason(Host host) { return or_else(host.status.reason, "none"); }
std::string reason_time(Host host) { return format_timestamp(host.status.reason_time, "Unknown"); }
std::string reason_by(Host host) { return host.status.reason_time ? user_name(host.status.reason_by) : "Unknown"; }
std::string lower_complete_state(Host host) { return to_lower(complete_state(host)); }

std::string reason_by_with_id(Host host) {
  return host.status.reason_time ? fmt::format("{}({})", reason_by(host), host.status.reason_by) : "Unknown";
}

Number reason_time_rank(Row r) { return r.hosts.empty() ? 0 : time_rank(r.hosts.front()->status.reason_time); }
Number first_state_rank(Row r) { return r.hosts.empty() ? -1 : state_rank(*r.hosts.front()); }
Number host_count(Row r) { return std::ssize(r.hosts); }

std::string node_list(Row r) {
  std::vector<std::string> names;
  names.reserve(r.hosts.size());
  for (const HostView* host : r.hosts) names.push_back(host->config.name);
  return compress_hostlist(names);
}

struct Tally {
  Number allocated{};
  Number idle{};
  Number other{};

  void add(Host host, Number used, Number total) {
    allocated += used;
    (host.status.service == Service::kUp ? idle : other) += std::max<Number>(total - used, 0);
  }
  [[nodiscard]] std::string text() const {
    return fmt::format("{}/{}/{}/{}", allocated, idle, other, allocated + idle + other);
  }
};

Tally node_tally(Row r) {
  Tally tally;
  for (const HostView* host : r.hosts) tally.add(*host, is_busy(*host) ? 1 : 0, 1);
  return tally;
}

Tally cpu_tally(Row r) {
  Tally tally;
  for (const HostView* host : r.hosts) tally.add(*host, count_of(host->cpus_used), cpus(*host));
  return tally;
}

Number busy_nodes(Row r) { return node_tally(r).allocated; }
Number busy_cpus(Row r) { return cpu_tally(r).allocated; }
std::string busy_and_idle(Row r) { return fmt::format("{}/{}", busy_nodes(r), node_tally(r).idle); }

std::string limit_text(Seconds limit) { return limit == kUnlimited ? "infinite" : format_duration(limit); }
Number max_time(Row r) { return r.partition->config.max_time.count(); }
Number default_time(Row r) { return r.partition->config.default_time.value_or(kUnlimited).count(); }

std::string default_time_text(Row r) {
  return r.partition->config.default_time ? limit_text(Seconds{default_time(r)}) : "n/a";
}

Number tier(Row r) { return r.partition->config.policy.tier; }
std::string groups(Row r) { return or_else(join(r.partition->config.policy.open_to.groups, ","), "all"); }
std::string availability(Row r) { return to_lower(name_of(r.partition->state)); }
std::string marked_partition(Row r) { return r.partition->config.name + (r.partition->config.is_default ? "*" : ""); }

// Muster counts a host's CPUs as the cores of one socket.
constexpr auto kEntries = std::to_array<Entry>({
    amount<memory_used>({"AllocMem", 0, "ALLOCMEM"}, Grouping::kSplits),
    {{{"AllocNodes", 'S', "ALLOCNODES"}, always<"all">}},
    {{{"Available", 'a', "AVAIL"}, availability}},
    {{{"Cluster", 'V', "CLUSTER"}, always<"N/A">}},
    {{{"Comment", 0, "COMMENT"}, always<"(null)">}},
    amount<cores>({"Cores", 'Y', "CORES"}),
    amount<cpus>({"CPUs", 'c', "CPUS"}),
    {{{"CPUsLoad", 'O', "CPU_LOAD"}, always<"N/A">}},
    {{{"CPUsState", 'C', "CPUS(A/I/O/T)"}, [](Row r) { return cpu_tally(r).text(); }, busy_cpus}, Grouping::kSums},
    {{{"DefaultTime", 'L', "DEFAULTTIME"}, default_time_text, default_time}},
    {{{"Disk", 'd', "TMP_DISK"}, always<"0">}},
    {{{"Extra", 0, "EXTRA"}, always<"(null)">}},
    {{{"Features", 'f', "AVAIL_FEATURES"}, shared<features_text>}},
    {{{"features_act", 'b', "ACTIVE_FEATURES"}, shared<features_text>}},
    {{{"FreeMem", 'e', "FREE_MEM"}, always<"N/A">}},
    {{{"Gres", 'G', "GRES"}, shared<gres_text>}},
    {{{"GresUsed", 0, "GRES_USED"}, shared<gres_used_text>}},
    {{{"Groups", 'g', "GROUPS"}, groups}},
    {{{"MaxCPUsPerNode", 'B', "MAX_CPUS_PER_NODE"}, always<"UNLIMITED">}},
    amount<memory>({"Memory", 'm', "MEMORY"}),
    {{{"NodeAddr", 'o', "NODE_ADDR"}, shared<host_name, "">}},
    {{{"NodeAI", 'A', "NODES(A/I)"}, busy_and_idle, busy_nodes}, Grouping::kSums},
    {{{"NodeAIOT", 'F', "NODES(A/I/O/T)"}, [](Row r) { return node_tally(r).text(); }, busy_nodes}, Grouping::kSums},
    {{{"NodeHost", 'n', "HOSTNAMES"}, shared<host_name, "">}},
    {{{"NodeList", 'N', "NODELIST"}, node_list}, Grouping::kSums},
    {number_field<HostRow, host_count>({"Nodes", 'D', "NODES"}), Grouping::kSums},
    {{{"OverSubscribe", 'h', "OVERSUBSCRIBE"}, always<"NO">}},
    {{{"Partition", 'P', "PARTITION", Cut::kBeforeStar}, marked_partition}},
    {{{"PartitionName", 'R', "PARTITION"}, [](Row r) { return r.partition->config.name; }}},
    {{{"Port", 0, "PORT"}, always<"0">}},
    {{{"PreemptMode", 'M', "PREEMPT_MODE"}, [](Row r) { return std::string(preempt_mode(*r.partition)); }}},
    {number_field<HostRow, tier>({"Priority", 0, "PRIO_TIER"})},
    {{{"PriorityJobFactor", 'I', "PRIO_JOB_FACTOR"}, always<"1">}},
    {number_field<HostRow, tier>({"PriorityTier", 'p', "PRIO_TIER"})},
    {{{"Reason", 'E', "REASON"}, shared<reason, "none">}},
    {{{"Root", 'r', "ROOT"}, always<"no">}},
    {{{"Size", 's', "JOB_SIZE"}, always<"1-infinite">}},
    {{{"SocketCoreThread", 'z', "S:C:T"}, topology, least<cpus>}, Grouping::kSplitsWhenExact},
    amount<sockets>({"Sockets", 'X', "SOCKETS"}),
    {{{"StateCompact", 't', "STATE"}, shared<compact_state, "n/a">, first_state_rank}},
    {{{"StateComplete", 0, "STATECOMPLETE"}, shared<lower_complete_state, "n/a">, first_state_rank}},
    {{{"StateLong", 'T', "STATE"}, shared<long_state, "n/a">, first_state_rank}},
    amount<threads>({"Threads", 'Z', "THREADS"}),
    {{{"Time", 'l', "TIMELIMIT"}, [](Row r) { return limit_text(Seconds{max_time(r)}); }, max_time}},
    {{{"TimeStamp", 'H', "TIMESTAMP"}, shared<reason_time, "Unknown">, reason_time_rank}},
    {{{"User", 'u', "USER"}, shared<reason_by, "Unknown">}},
    {{{"UserLong", 'U', "USER"}, shared<reason_by_with_id, "Unknown">}},
    {{{"Version", 'v', "VERSION"}, shared<version_text, "N/A">}},
    {{{"Weight", 'w', "WEIGHT"}, always<"1">}},
});

constexpr auto kFields = [] {
  std::array<Field<HostRow>, kEntries.size()> fields{};
  std::ranges::transform(kEntries, fields.begin(), &Entry::field);
  return fields;
}();

}  // namespace

Fields<HostRow> host_fields() { return kFields; }
Grouping grouping_of(std::size_t field) { return kEntries.at(field).grouping; }

}  // namespace muster::cli
