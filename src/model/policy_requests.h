#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/commands.h"
#include "model/config.h"
#include "model/standing.h"

// What users ask about sharing the cluster, each with its answer as `Reply`.
namespace muster {

// A change with which the job started sooner when the scheduler was asked.
struct Suggestion {
  std::string change;          // "2 hours instead of 2 days"
  std::string options;         // For sbatch: "--time=2:00:00". Empty if there is none to add.
  std::vector<JobEdit> edits;  // For `scontrol update`.
  std::string command;         // In place of edits: "scontrol release 12".
  TimePoint start;             // The Diagnosis's time, if it starts at once.
  MUSTER_FIELDS(change, options, edits, command, start)
};

struct Diagnosis {
  TimePoint time;
  Job job;
  std::string reason;  // As squeue has it.
  // For a waiting job, what blocks it: a clause that follows "because". Empty if a script would start at once.
  std::string cause;
  std::vector<JobId> blockers;            // Jobs that the cause names.
  std::optional<StartEstimate> estimate;  // If every job uses all its time, and no other comes.
  std::vector<Suggestion> suggestions;    // The soonest first.
  std::vector<Job> earlier_attempts;      // The last few.
  std::vector<std::string> warnings;      // That sbatch would give.
  MUSTER_FIELDS(time, job, reason, cause, blockers, estimate, suggestions, earlier_attempts, warnings)
};

struct ExplainJob {
  using Reply = Diagnosis;
  JobRef job;
  std::optional<Submit> unsubmitted;  // In place of the job. It is refused as it would be at submission.
  MUSTER_FIELDS(job, unsubmitted)
};

// One place in the tree of shares: an account, or a user in one. Fractions are in millionths.
struct ShareView {
  std::string account;  // Empty for the top.
  std::optional<Uid> uid;
  std::uint32_t shares{};
  std::uint32_t entitlement{};      // Of the whole cluster.
  std::int64_t cpu_seconds{};       // Decayed, with running jobs.
  std::uint32_t usage{};            // Of everyone's.
  std::uint32_t effective_usage{};  // Drawn towards that of the accounts above.
  std::uint32_t factor{};           // One if unused, and a half if usage matches entitlement.
  MUSTER_FIELDS(account, uid, shares, entitlement, cpu_seconds, usage, effective_usage, factor)
};

// That a user may charge an account.
struct Enrolment {
  std::string account;
  std::string user;
  Uid uid{};
  bool is_default{};
  bool sponsor{};
  std::vector<std::string> qos;  // That it allows.
  std::string default_qos;
  MUSTER_FIELDS(account, user, uid, is_default, sponsor, qos, default_qos)
};

struct PolicyView {
  std::string cluster;
  Policy policy;  // With the reservations that scontrol has made.
  std::vector<PartitionConfig> partitions;
  std::vector<ShareView> shares;
  std::vector<Enrolment> enrolments;
  TimePoint time;
  MUSTER_FIELDS(cluster, policy, partitions, shares, enrolments, time)
};

struct DescribePolicy {
  using Reply = PolicyView;
  bool with_people{};      // Shares and enrolments.
  std::vector<Uid> users;  // To be listed even if no account names them, as the caller always is.
  MUSTER_FIELDS(with_people, users)
};

enum class ReservationVerb : std::uint8_t { kCreate, kUpdate, kDelete };

struct ReservationChanged {
  std::string name;
  std::vector<std::string> warnings;
  MUSTER_FIELDS(name, warnings)
};

struct ChangeReservation {
  using Reply = ReservationChanged;
  ReservationVerb verb{};
  Reservation reservation;     // Whole, as it is to be. Without a name, a new one is given one.
  std::uint32_t host_count{};  // In place of its hosts: as many as this, from the partition.
  std::string partition;
  bool despite_jobs{};  // Even if running jobs reach into it.
  MUSTER_FIELDS(verb, reservation, host_count, partition, despite_jobs)
};

struct FilePetition {
  using Reply = Petition;
  PetitionKind kind{};
  std::string account;
  std::uint32_t gpus{};
  std::optional<TimePoint> until;
  std::string why;
  std::optional<Uid> grant_to;  // By someone who may decide it: it is filed for this user, and granted.
  MUSTER_FIELDS(kind, account, gpus, until, why, grant_to)
};

struct DecidePetition {
  using Reply = Petition;
  PetitionKind kind{};
  std::uint64_t id{};
  PetitionState state{};
  std::string answer;
  std::optional<std::uint32_t> gpus;  // This and the next grant something other than what was asked for.
  std::optional<TimePoint> until;
  MUSTER_FIELDS(kind, id, state, answer, gpus, until)
};

struct PetitionPage {
  std::vector<Petition> petitions;
  bool more{};
  MUSTER_FIELDS(petitions, more)
};

// The caller's own, and those that the caller may decide.
struct ListPetitions {
  using Reply = PetitionPage;
  PetitionKind kind{};
  std::uint64_t after{};
  bool with_past{};  // Beside those that are open or in force.
  MUSTER_FIELDS(kind, after, with_past)
};

struct LimitUse {
  Limit limit;
  std::string account;  // Of a limit for each account.
  std::int64_t used{};
  MUSTER_FIELDS(limit, account, used)
};

struct AccountQuota {
  std::string account;
  std::optional<std::uint32_t> gpus;  // With any grant.
  MUSTER_FIELDS(account, gpus)
};

struct Standing {
  Uid uid{};
  std::vector<AccountQuota> quotas;  // The default account first.
  Milli gpus_within;                 // What running jobs hold, within the quota, beyond it, and where none applies.
  Milli gpus_beyond;
  Milli gpus_outside;
  std::vector<std::string> jobs_beyond;  // As squeue names them.
  std::vector<Petition> petitions;       // Open or in force.
  std::vector<LimitUse> limits;
  std::vector<ShareView> shares;
  std::vector<GrantRule> grant_rules;  // That are open to the user.
  bool asked_by_admin{};
  MUSTER_FIELDS(uid, quotas, gpus_within, gpus_beyond, gpus_outside, jobs_beyond, petitions, limits, shares,
                grant_rules, asked_by_admin)
};

struct GetStanding {
  using Reply = Standing;
  Uid uid{};
  MUSTER_FIELDS(uid)
};

}  // namespace muster
