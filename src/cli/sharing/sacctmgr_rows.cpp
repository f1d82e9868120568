#include "cli/sharing/sacctmgr_rows.h"

#include <algorithm>
#include <array>
#include <set>

#include <fmt/core.h>

#include "base/hostlist.h"
#include "cli/sharing/account_tree.h"

namespace muster::cli {
namespace {

// A name comes before the longer ones that start with it.
constexpr auto kFields = std::to_array<NamedField>({
    {"Account", 10},
    {"Acct", 10, "Account"},
    {"AdminLevel", 9, "Admin"},
    {"Cluster", 10},
    {"ClusterNodes", 20, "Cluster Nodes"},
    {"Coordinators", 20, "Coord Accounts"},
    {"ControlHost", 15},
    {"ControlPort", 12},
    {"Count", 6},
    {"DefaultAccount", 10, "Def Acct"},
    {"DefaultQOS", 9, "Def QOS"},
    {"DefaultWCKey", 10, "Def WCKey"},
    {"Description", 20, "Descr"},
    {"End", 19, "TimeEnd"},
    {"Fairshare", 9, "Share"},
    {"Flags", 20},
    {"Features", 20},
    {"Federation", 10},
    {"FedState", 12},
    {"GraceTime", 10},
    {"GrpCPUs", 8},
    {"GrpCPUMins", 11},
    {"GrpJobs", 7},
    {"GrpJobsAccrue", 13},
    {"GrpMemory", 7, "GrpMem"},
    {"GrpNodes", 8},
    {"GrpSubmitJobs", 9, "GrpSubmit"},
    {"GrpTRES", 13},
    {"GrpTRESMins", 13},
    {"GrpTRESRunMins", 13},
    {"GrpWall", 11},
    {"ID", 6},
    {"LFT", 6},
    {"MaxCPUsPerJob", 8, "MaxCPUs"},
    {"MaxCPUsPerUser", 9, "MaxCPUsPU"},
    {"MaxCPUsPU", 9},
    {"MaxCPUMinsPerJob", 11, "MaxCPUMins"},
    {"MaxJobs", 7},
    {"MaxJobsAccrue", 13},
    {"MaxJobsPerUser", 9, "MaxJobsPU"},
    {"MaxJobsPU", 9},
    {"MaxJobsPerAccount", 9, "MaxJobsPA"},
    {"MaxJobsPA", 9},
    {"MaxNodesPerJob", 8, "MaxNodes"},
    {"MaxNodesPerUser", 10, "MaxNodesPU"},
    {"MaxNodesPU", 10},
    {"MaxSubmitJobs", 9, "MaxSubmit"},
    {"MaxSubmitJobsPerUser", 11, "MaxSubmitPU"},
    {"MaxSubmitJobsPU", 11, "MaxSubmitPU"},
    {"MaxSubmitPU", 11},
    {"MaxSubmitJobsPerAccount", 11, "MaxSubmitPA"},
    {"MaxSubmitJobsPA", 11, "MaxSubmitPA"},
    {"MaxSubmitPA", 11},
    {"MaxTRESPerJob", 13, "MaxTRES"},
    {"MaxTRESPJ", 13, "MaxTRES"},
    {"MaxTRESPerNode", 14},
    {"MaxTRESPN", 14, "MaxTRESPerNode"},
    {"MaxTRESMinsPerJob", 13, "MaxTRESMins"},
    {"MaxTRESPerUser", 13, "MaxTRESPU"},
    {"MaxTRESPU", 13},
    {"MaxTRESPerAccount", 13, "MaxTRESPA"},
    {"MaxTRESPA", 13},
    {"MaxWallDurationPerJob", 11, "MaxWall"},
    {"MinTRESPerJob", 13, "MinTRES"},
    {"Name", 10},
    {"NodeCount", 9},
    {"Organization", 20, "Org"},
    {"ParentName", 10},
    {"ParentID", 8},
    {"Partition", 10},
    {"Preempt", 10},
    {"PreemptMode", 11},
    {"PreemptExemptTime", 19},
    {"Priority", 10},
    {"Problem", 40},
    {"QOSLevel", 20, "QOS"},
    {"RGT", 6},
    {"RPC", 5},
    {"Shares", 9, "Share"},
    {"Start", 19, "TimeStart"},
    {"TimeEnd", 19},
    {"TimeStart", 19},
    {"TRES", 20},
    {"Type", 8},
    {"User", 10},
    {"UnusedWall", 10},
    {"UsageFactor", 11},
    {"UsageThreshold", 10, "UsageThres"},
    {"WCKeys", 10, "WCKey"},
});

constexpr std::string_view kUsualQos = "normal";  // What jobs show where none is declared.

// The tightest of some limits, for each thing that they measure.
class Bounds {
 public:
  Bounds(const Policy& policy, const auto& applies) {
    for (const Limit& limit : policy.limits) {
      if (!applies(limit)) continue;
      const auto [entry, added] = most_.try_emplace(key_of(limit), limit.most);
      entry->second = std::min(entry->second, limit.most);
    }
  }

  // Empty if there is no limit.
  [[nodiscard]] std::string of(const std::string& key) const {
    const auto found = most_.find(key);
    if (found == most_.end()) return "";
    return key == "mem" ? format_memory({found->second}) : std::to_string(found->second);
  }

  // "cpu=8,gres/gpu=4,mem=4G"
  [[nodiscard]] std::string tres() const {
    std::vector<std::string> parts;
    for (const auto& [key, most] : most_) {
      if (key != "jobs" && key != "submitted") parts.push_back(key + "=" + of(key));
    }
    return join(parts, ",");
  }

 private:
  static std::string key_of(const Limit& limit) {
    switch (limit.measure) {
      case Measure::kSubmittedJobs: return "submitted";
      case Measure::kCpus: return "cpu";
      case Measure::kMemory: return "mem";
      case Measure::kGpus: return limit.gpu_type.empty() ? "gres/gpu" : "gres/gpu:" + limit.gpu_type;
      case Measure::kNodes: return "node";
      default: return "jobs";
    }
  }

  std::map<std::string, std::int64_t> most_;
};

void add_group_tres(NamedRow& row, const Bounds& bounds) {
  row.insert({{"GrpTRES", bounds.tres()},
              {"GrpCPUs", bounds.of("cpu")},
              {"GrpMem", bounds.of("mem")},
              {"GrpNodes", bounds.of("node")}});
}

void add_group_limits(NamedRow& row, const Bounds& bounds) {
  add_group_tres(row, bounds);
  row.insert({{"GrpJobs", bounds.of("jobs")}, {"GrpSubmit", bounds.of("submitted")}});
}

void add_job_limits(NamedRow& row, const Bounds& bounds) {
  row.insert({{"MaxTRES", bounds.tres()}, {"MaxCPUs", bounds.of("cpu")}, {"MaxNodes", bounds.of("node")}});
}

std::string wall_text(Seconds max_time) { return max_time == kUnlimited ? "" : format_padded_duration(max_time); }

std::string sorted_list(std::vector<std::string> names) {
  std::ranges::sort(names);
  return join(names, ",");
}

std::vector<std::string> qos_names(const Policy& policy) {
  if (policy.qos.empty()) return {std::string(kUsualQos)};
  std::vector<std::string> names;
  names.reserve(policy.qos.size());
  for (const QosConfig& qos : policy.qos) names.push_back(qos.name);
  return names;
}

// What an account's row and its users' rows have in common.
NamedRow inherited_by(const Site& site, const Branch& branch) {
  const Policy& policy = site.view.policy;
  std::vector<std::string> lineage;
  std::vector<std::string> qos;
  std::string default_qos;
  Seconds max_time = kUnlimited;
  for (const AccountConfig* account : policy.lineage(branch.key())) {
    lineage.push_back(account->name);
    if (qos.empty()) qos = account->qos;
    if (default_qos.empty()) default_qos = account->default_qos;
    max_time = std::min(max_time, account->max_time);
  }
  lineage.emplace_back(kTopAccount);
  return {{"Cluster", site.view.cluster}, {"Account", std::string(branch.name())},
          {kLineage, join(lineage, ",")}, {"QOS", sorted_list(qos.empty() ? qos_names(policy) : qos)},
          {"Def QOS", default_qos},       {"MaxWall", wall_text(max_time)}};
}

// Whether it is set on the account, on one above it, or on the cluster.
bool reaches(const Limit& limit, const Branch& branch, const Policy& policy) {
  return limit.scope == LimitScope::kCluster ||
         (limit.scope == LimitScope::kAccount && policy.is_within(branch.key(), limit.name));
}

Bounds bounds_above(const Policy& policy, const Branch& branch, LimitPer per) {
  const auto applies = [&](const Limit& limit) { return limit.per == per && reaches(limit, branch, policy); };
  return {policy, applies};
}

// For all of the account's jobs together.
Bounds own_bounds(const Policy& policy, const Branch& branch) {
  const auto applies = [&](const Limit& limit) {
    const bool is_own = limit.per == LimitPer::kAll && limit.name == branch.key();
    const bool for_each = limit.per == LimitPer::kAccount && branch.account != nullptr;
    return (is_own || for_each) && reaches(limit, branch, policy);
  };
  return {policy, applies};
}

// Where no accounts are declared, everyone who is known is at the top.
std::vector<Enrolment> enrolments_in(const PolicyView& view) {
  std::vector<Enrolment> enrolments = view.enrolments;
  for (const ShareView& share : view.shares) {
    if (share.uid && view.policy.accounts.empty())
      enrolments.push_back({.user = user_name(*share.uid), .uid = *share.uid, .is_default = true});
  }
  std::ranges::stable_sort(enrolments, {}, &Enrolment::user);
  return enrolments;
}

std::string account_of(const Enrolment& enrolment) { return or_else(enrolment.account, kTopAccount); }

std::string tres_of(const ClusterView& cluster, const std::vector<std::string>& names) {
  const std::set<std::string_view> wanted(names.begin(), names.end());
  Totals totals;
  for (const HostView& host : cluster.hosts) {
    if (!wanted.empty() && !wanted.contains(host.config.name)) continue;
    ++totals.nodes;
    totals.cpus += host.config.cpus;
    totals.memory += host.config.memory;
    totals.gpus += static_cast<std::uint32_t>(std::ranges::count(host.config.devices, kGpu, &Device::kind));
  }
  return format_sorted_tres(totals, true);
}

}  // namespace

std::span<const NamedField> sacctmgr_fields() { return kFields; }

std::vector<NamedRow> association_rows(const Site& site) {
  const Policy& policy = site.view.policy;
  std::map<std::string, std::vector<Enrolment>, std::less<>> members;
  for (Enrolment& enrolment : enrolments_in(site.view)) members[enrolment.account].push_back(std::move(enrolment));

  std::map<std::string_view, std::string> ids;
  std::vector<NamedRow> rows;
  for (const Branch& branch : account_tree(policy)) {
    const Bounds per_user = bounds_above(policy, branch, LimitPer::kUser);
    NamedRow common = inherited_by(site, branch);
    add_job_limits(common, bounds_above(policy, branch, LimitPer::kJob));
    common.insert({{"MaxJobs", per_user.of("jobs")}, {"MaxSubmit", per_user.of("submitted")}});

    ids[branch.name()] = std::to_string(rows.size() + 1);
    rows.push_back(common);
    add_group_limits(rows.back(), own_bounds(policy, branch));
    rows.back().insert({{"ID", ids[branch.name()]},
                        {"ParentName", std::string(branch.parent())},
                        {"ParentID", or_else(ids[branch.parent()], "0")},
                        {"Share", std::to_string(branch.account != nullptr ? branch.account->shares : 1)},
                        {kIndent, std::string(branch.depth, ' ')}});

    add_group_tres(common, per_user);
    for (const Enrolment& enrolment : members[std::string(branch.key())]) {
      NamedRow& row = rows.emplace_back(common);
      row["Def QOS"] = enrolment.default_qos;
      row.insert({{"ID", std::to_string(rows.size())},
                  {"ParentID", ids[branch.name()]},
                  {"User", enrolment.user},
                  {"Share", "1"},
                  {kIsDefault, enrolment.is_default ? "yes" : ""},
                  {kIndent, std::string(branch.depth + 1, ' ')}});
    }
  }
  return rows;
}

std::vector<NamedRow> account_rows(const Site& site) {
  const Policy& policy = site.view.policy;
  std::vector<NamedRow> rows{
      {{"Account", std::string(kTopAccount)}, {"Descr", "default root account"}, {"Org", std::string(kTopAccount)}}};
  for (const AccountConfig& account : policy.accounts) {
    rows.push_back({{"Account", account.name},
                    {"Descr", or_else(account.description, account.name)},
                    {"Org", policy.lineage(account.name).back()->name},
                    {"Coord Accounts", sorted_list(account.sponsors)}});
  }
  std::ranges::sort(rows, {}, [](const NamedRow& row) -> const std::string& { return row.at("Account"); });
  return rows;
}

std::vector<NamedRow> user_rows(const Site& site) {
  std::vector<NamedRow> rows;
  for (const Enrolment& enrolment : enrolments_in(site.view)) {
    if (rows.empty() || rows.back().at("User") != enrolment.user) {
      const bool admin = enrolment.uid == 0 || enrolment.uid == site.status.owner ||
                         std::ranges::count(site.cluster.settings.admins, enrolment.user) > 0;
      rows.push_back({{"User", enrolment.user}, {"Admin", admin ? "Administrator" : "None"}});
    }
    if (enrolment.is_default) rows.back()["Def Acct"] = account_of(enrolment);
    if (!enrolment.sponsor) continue;
    std::string& sponsored = rows.back()["Coord Accounts"];
    sponsored += (sponsored.empty() ? "" : ",") + enrolment.account;
  }
  return rows;
}

std::vector<NamedRow> qos_rows(const Site& site) {
  const Policy& policy = site.view.policy;
  std::vector<QosConfig> all = policy.qos;
  if (all.empty()) all.push_back({.name = std::string(kUsualQos)});
  std::vector<NamedRow> rows;
  for (const QosConfig& qos : all) {
    const auto bounds = [&](LimitPer per) {
      return Bounds(policy, [&](const Limit& limit) {
        return limit.scope == LimitScope::kQos && limit.name == qos.name && limit.per == per;
      });
    };
    const Bounds per_user = bounds(LimitPer::kUser);
    const Bounds per_account = bounds(LimitPer::kAccount);
    std::vector<std::string> preempted;
    for (const QosConfig& other : all) {
      if (other.preemptible && !qos.preemptible) preempted.push_back(other.name);
    }
    rows.push_back({{"Name", qos.name},
                    {"ID", std::to_string(rows.size() + 1)},
                    {"Descr", or_else(qos.description, qos.name)},
                    {"Priority", std::to_string(qos.priority)},
                    {"GraceTime", "00:00:00"},
                    {"Preempt", sorted_list(preempted)},
                    {"PreemptMode", "cluster"},
                    {"UsageFactor", "1.000000"},
                    {"MaxWall", wall_text(qos.max_time)},
                    {"MaxTRESPU", per_user.tres()},
                    {"MaxCPUsPU", per_user.of("cpu")},
                    {"MaxNodesPU", per_user.of("node")},
                    {"MaxJobs", per_user.of("jobs")},
                    {"MaxJobsPU", per_user.of("jobs")},
                    {"MaxSubmit", per_user.of("submitted")},
                    {"MaxSubmitPU", per_user.of("submitted")},
                    {"MaxTRESPA", per_account.tres()},
                    {"MaxJobsPA", per_account.of("jobs")},
                    {"MaxSubmitPA", per_account.of("submitted")}});
    add_group_limits(rows.back(), bounds(LimitPer::kAll));
    add_job_limits(rows.back(), bounds(LimitPer::kJob));
  }
  return rows;
}

std::vector<NamedRow> cluster_rows(const Site& site) {
  std::vector<std::string> hosts;
  hosts.reserve(site.cluster.hosts.size());
  for (const HostView& host : site.cluster.hosts) hosts.push_back(host.config.name);
  NamedRow row = association_rows(site).front();
  row.insert({{"ControlHost", site.status.host},
              {"NodeCount", std::to_string(hosts.size())},
              {"Cluster Nodes", compress_hostlist(hosts)},
              {"TRES", tres_of(site.cluster, {})}});
  return {row};
}

std::vector<NamedRow> tres_rows(const Site& site) {
  constexpr auto kBuiltIn =
      std::to_array<std::string_view>({"cpu", "mem", "energy", "node", "billing", "fs/disk", "vmem", "pages"});
  constexpr std::size_t kFirstDeviceId = 1001;
  std::vector<NamedRow> rows;
  const auto add = [&](std::string_view type, std::string_view name, std::size_t id) {
    rows.push_back({{"Type", std::string(type)}, {"Name", std::string(name)}, {"ID", std::to_string(id)}});
  };
  for (const std::string_view tres : kBuiltIn)
    add(cut(tres, '/').first, cut(tres, '/').second.value_or(""), rows.size() + 1);

  // As in Slurm, a type of GPU is one only where it is counted by itself.
  std::set<std::string> devices;
  for (const HostView& host : site.cluster.hosts) {
    for (const Device& device : host.config.devices) devices.insert(device.kind);
    if (host.config.shards_per_gpu > 0) devices.emplace(kShard);
  }
  for (const Limit& limit : site.view.policy.limits) {
    if (!limit.gpu_type.empty()) devices.insert("gpu:" + limit.gpu_type);
  }
  for (std::size_t id = kFirstDeviceId; const std::string& name : devices) add("gres", name, id++);
  return rows;
}

std::vector<NamedRow> reservation_rows(const Site& site) {
  std::vector<NamedRow> rows;
  for (const Reservation& reservation : site.cluster.reservations) {
    const Span span = reservation.next_span(site.cluster.time).value_or(Span{reservation.start, reservation.end});
    rows.push_back({{"Cluster", site.view.cluster},
                    {"Name", reservation.name},
                    {"TRES", tres_of(site.cluster, reservation.hosts)},
                    {"Flags", reservation.maintenance ? "MAINT" : ""},
                    {"TimeStart", format_timestamp(span.from, "")},
                    {"TimeEnd", format_timestamp(span.until, "")}});
  }
  return rows;
}

}  // namespace muster::cli
