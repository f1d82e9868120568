#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/fields.h"
#include "base/ids.h"
#include "base/time.h"

// How a site shares its cluster: who may use what, how much, and who goes first.
namespace muster {

// A user as the controller's host knows them.
struct Person {
  Uid uid{};
  std::string name;
  std::vector<std::string> groups;
};

// Whom a partition or a reservation is for. An account stands for those below it too.
struct Audience {
  std::vector<std::string> users;
  std::vector<std::string> groups;
  std::vector<std::string> accounts;
  bool operator==(const Audience&) const = default;
  MUSTER_FIELDS(users, groups, accounts)

  [[nodiscard]] bool empty() const { return users.empty() && groups.empty() && accounts.empty(); }
};

enum class LimitScope : std::uint8_t { kCluster, kAccount, kQos, kPartition };
enum class LimitPer : std::uint8_t { kAll, kUser, kAccount, kJob };
enum class Measure : std::uint8_t { kJobs, kSubmittedJobs, kCpus, kMemory, kGpus, kNodes };

// "In the partition general, each user may hold 8 GPUs."
struct Limit {
  LimitScope scope{};
  std::string name;  // Of the QOS, the partition, or the account with those below it.
  LimitPer per{};
  Measure measure{};
  std::string gpu_type;  // Empty for all of them together.
  std::int64_t most{};   // A count, or mebibytes.
  MUSTER_FIELDS(scope, name, per, measure, gpu_type, most)
};

struct AccountConfig {
  std::string name;
  std::string parent;  // Empty at the top.
  std::uint32_t shares = 1;
  std::vector<std::string> members;
  std::vector<std::string> groups;    // Unix groups whose users are members.
  std::vector<std::string> sponsors;  // Members who decide who joins it, or an account below it.
  std::vector<std::string> qos;       // Those that its jobs may have. If empty its parent's, and at the top all.
  std::string default_qos;
  Seconds max_time = kUnlimited;
  std::optional<std::uint32_t> quota;  // GPUs for each user, in place of its parent's or the cluster's.
  std::string description;
  MUSTER_FIELDS(name, parent, shares, members, groups, sponsors, qos, default_qos, max_time, quota, description)
};

struct QosConfig {
  std::string name;
  std::int32_t priority{};  // Added to its jobs'.
  Seconds max_time = kUnlimited;
  bool preemptible{};  // Its jobs are treated as those beyond a quota are, and count towards none.
  bool is_default{};
  std::string description;
  MUSTER_FIELDS(name, priority, max_time, preemptible, is_default, description)
};

// What happens to a partition's jobs when others that outrank them need the room.
enum class Preemption : std::uint8_t { kRequeue, kCancel, kNever };

struct PartitionPolicy {
  Audience open_to;              // Everyone, if empty.
  std::vector<std::string> qos;  // Any, if empty.
  std::uint32_t tier = 1;        // Higher goes first, and preempts lower.
  Preemption preemption{};
  Seconds grace{120};
  bool outside_quota{};
  std::uint32_t default_gpus{};  // This and the next two are for jobs that do not say; zero for none.
  std::uint32_t default_cpus_per_gpu{};
  std::int64_t default_mebibytes_per_gpu{};
  MUSTER_FIELDS(open_to, qos, tier, preemption, grace, outside_quota, default_gpus, default_cpus_per_gpu,
                default_mebibytes_per_gpu)
};

struct GpuCost {
  std::string type;
  std::uint32_t cpus{};
  MUSTER_FIELDS(type, cpus)
};

enum class QueueOrder : std::uint8_t { kPriority, kArrival };

struct Scheduling {
  QueueOrder order{};
  bool backfill = true;
  Seconds half_life = std::chrono::days{7};        // Of usage.
  Seconds overdue_after = std::chrono::hours{24};  // Then a job is booked in order of arrival.
  // The most points that each part of a priority can give.
  std::uint32_t fair_share_weight = 24'000;
  std::uint32_t shortness_weight = 16'000;
  std::uint32_t age_weight = 8'000;
  std::uint32_t gpu_cost = 16;  // In usage, a GPU counts as this many CPUs.
  std::vector<GpuCost> gpu_costs;
  MUSTER_FIELDS(order, backfill, half_life, overdue_after, fair_share_weight, shortness_weight, age_weight, gpu_cost,
                gpu_costs)
};

// Grants a request for more GPUs at once, if it is within these bounds.
struct GrantRule {
  Audience open_to;
  std::uint32_t gpus{};
  Seconds span{};
  Seconds rest{};  // Since the end of the user's last grant.
  MUSTER_FIELDS(open_to, gpus, span, rest)
};

struct Span {
  TimePoint from;
  TimePoint until;
  bool operator==(const Span&) const = default;

  [[nodiscard]] bool contains(TimePoint time) const { return from <= time && time < until; }
  [[nodiscard]] bool overlaps(const Span& other) const { return from < other.until && other.from < until; }
};

// Whole hosts that are kept, for a time, for the jobs that name it.
struct Reservation {
  std::string name;
  std::vector<std::string> hosts;  // All, if empty.
  TimePoint start;
  TimePoint end;
  Seconds repeat{};  // Zero for once.
  Audience open_to;  // Only admins, if empty.
  bool maintenance{};
  bool declared{};  // In muster.toml, and not by scontrol.
  std::string comment;
  MUSTER_FIELDS(name, hosts, start, end, repeat, open_to, maintenance, declared, comment)

  // The first time round that is not over at `time`.
  [[nodiscard]] std::optional<Span> next_span(TimePoint time) const;
};

struct LeafSwitch {
  std::vector<std::string> path;  // Its name, and those of the switches above it.
  std::vector<std::string> hosts;
  MUSTER_FIELDS(path, hosts)
};

struct Policy {
  Scheduling scheduling;
  std::vector<AccountConfig> accounts;  // Each after its parent.
  std::vector<QosConfig> qos;
  std::vector<Limit> limits;
  std::optional<std::uint32_t> quota;  // GPUs for each user.
  std::vector<GrantRule> grant_rules;
  std::vector<Reservation> reservations;
  std::string default_account;  // Open to everyone. Without one, a cluster that has accounts is only for members.
  std::vector<LeafSwitch> switches;
  MUSTER_FIELDS(scheduling, accounts, qos, limits, quota, grant_rules, reservations, default_account, switches)

  // These give null for a name that is not declared.
  [[nodiscard]] const AccountConfig* find_account(std::string_view name) const;
  [[nodiscard]] const QosConfig* find_qos(std::string_view name) const;

  // The account and those above it, nearest first; none if it is not declared.
  [[nodiscard]] std::vector<const AccountConfig*> lineage(std::string_view account) const;
  [[nodiscard]] bool is_within(std::string_view account, std::string_view ancestor) const;

  // For someone who charges `account`. False for an empty audience.
  [[nodiscard]] bool includes(const Audience& audience, const Person& person, std::string_view account) const;

  // Without grants. Absent if there is none.
  [[nodiscard]] std::optional<std::uint32_t> quota_in(std::string_view account) const;
};

// "8 GPUs for each user in the partition general"
[[nodiscard]] std::string describe(const Limit& limit);

// "2 a100 GPUs", "1 job", "64G of memory"
[[nodiscard]] std::string describe_amount(const Limit& limit, std::int64_t amount);

// Slurm's word for it: "QOSMaxGRESPerUser".
[[nodiscard]] std::string reason_for(const Limit& limit);

}  // namespace muster
