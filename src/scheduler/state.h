#pragma once

#include <map>
#include <set>
#include <tuple>

#include "model/job.h"
#include "scheduler/demand.h"
#include "scheduler/limit_book.h"
#include "scheduler/packing.h"
#include "scheduler/usage_book.h"

namespace muster {

// A waiting job's place in the order of submission.
struct Arrival {
  JobId submission{};
  std::uint32_t first_task{};
  JobId job{};
  auto operator<=>(const Arrival&) const = default;

  [[nodiscard]] static Arrival of(const Job& job);
};

// All that the scheduler minds of a job, beside its resources.
struct Terms {
  Uid uid{};
  std::optional<Seconds> time_limit;
  std::optional<Seconds> time_min;
  std::optional<TimePoint> deadline;
  std::int32_t nice{};
  std::optional<std::uint32_t> priority;
  std::string account;
  std::string qos;
  std::string reservation;
  std::optional<Seconds> time_left;
  auto operator<=>(const Terms&) const = default;

  [[nodiscard]] static Terms of(const Job& job);
};

// Eligible jobs that the scheduler cannot tell apart. When the first cannot start, none can, so a pass looks at lines
// and not at every job.
using Line = std::set<Arrival>;

// The eligible jobs that ask for the same resources.
struct Queue {
  Result<Demand> demand;  // An error if the configuration has changed so that it no longer makes sense.
  std::map<Terms, Line> lines;
};

// Counts over an array's records. An array stays whole in the state until all of it has ended.
struct ArrayTally {
  std::map<std::uint32_t, JobId> single_tasks;
  std::set<JobId> groups;  // Records that stand for several tasks.
  std::uint32_t waiting{};
  std::uint32_t running{};
  std::uint32_t unsuccessful{};
  bool operator==(const ArrayTally&) const = default;

  [[nodiscard]] bool has_ended() const { return waiting == 0 && running == 0; }
};

// The jobs, with every index that the scheduler needs. A job changes only through insert, update and erase,
// which keep the indexes and the hosts' free room true.
class ClusterState {
 public:
  explicit ClusterState(const Config& config) : inventory(config) {}

  // The same cluster with only some of its jobs.
  ClusterState(const ClusterState& original, std::span<const Job* const> jobs);

  Inventory inventory;
  UsageBook usage;
  std::map<std::pair<Uid, std::uint64_t>, Petition> quota_grants;  // By user and id.

  [[nodiscard]] const Policy& policy() const { return inventory.policy(); }
  [[nodiscard]] const std::map<JobId, Job>& jobs() const { return jobs_; }
  [[nodiscard]] const std::map<Resources, Queue>& queues() const { return queues_; }
  [[nodiscard]] const std::set<JobId>& booked() const { return booked_; }
  [[nodiscard]] const std::set<JobId>& elastic() const { return elastic_; }  // See keeps_core().
  [[nodiscard]] const LimitBook& limits() const { return limits_; }
  [[nodiscard]] const RequestMix& mix() const { return mix_; }

  // The user's jobs that hold GPUs or are being resized, the earliest started first.
  [[nodiscard]] std::vector<const Job*> gpu_jobs_of(Uid uid) const;

  [[nodiscard]] const Job* find(JobId id) const;
  [[nodiscard]] const ArrayTally* find_array(JobId id) const;
  [[nodiscard]] const Job* find_task(JobId array, std::uint32_t index) const;

  // An array's records, or else the one job with that id.
  [[nodiscard]] std::vector<const Job*> records_of(JobId id) const;

  // Replaces the inventory, and enters the jobs in the new one.
  void reconfigure(const Config& config);

  void insert(Job job);
  void erase(JobId id);
  void update(JobId id, const auto& change) {
    Job& job = jobs_.at(id);
    unindex(job);
    const std::shared_ptr<const JobSpec> spec = job.booking ? job.spec : nullptr;
    change(job);
    if (job.booking) mind_booking(job, spec);
    index(job);
  }

 private:
  void index(const Job& job);
  void unindex(const Job& job);
  void index_all();
  static void mind_booking(Job& job, const std::shared_ptr<const JobSpec>& spec_before);

  std::map<JobId, Job> jobs_;
  std::map<Resources, Queue> queues_;
  std::map<JobId, ArrayTally> arrays_;
  std::set<JobId> booked_;
  std::set<JobId> elastic_;
  std::set<std::tuple<Uid, TimePoint, JobId>> gpu_jobs_;
  LimitBook limits_;
  RequestMix mix_;
};

// What a job holds on a host now. A suspended one has lent out its CPUs, and a device may have got another index.
[[nodiscard]] HostShare holding_on(const HostConfig& host, const Job& job, const HostShare& share);

// Whether an elastic job can be counted on to shrink. One that could not start again on its core is left as it is.
[[nodiscard]] bool lends_extras(const Job& job, const Inventory& inventory);

// The part of a holding that is beyond an elastic job's core.
[[nodiscard]] HostShare extras_on(const HostConfig& host, const Job& job, const HostShare& share);

}  // namespace muster
