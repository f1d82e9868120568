#pragma once

#include <map>
#include <set>
#include <tuple>
#include <unordered_set>

#include "model/job.h"
#include "scheduler/demand.h"
#include "scheduler/limit_book.h"
#include "scheduler/packing.h"
#include "scheduler/queues.h"
#include "scheduler/usage_book.h"
#include "scheduler/vacancies.h"

namespace muster {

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
  explicit ClusterState(const Config& config) : inventory(config), vacancies_(inventory) {}

  // The same cluster with only some of its jobs.
  ClusterState(const ClusterState& original, std::span<const Job* const> jobs);

  Inventory inventory;
  UsageBook usage;
  std::map<std::pair<Uid, std::uint64_t>, Petition> quota_grants;  // By user and id.

  [[nodiscard]] const Policy& policy() const { return inventory.policy(); }
  [[nodiscard]] const std::map<JobId, Job>& jobs() const { return jobs_.in_order(); }
  [[nodiscard]] const std::map<Resources, Queue>& queues() const { return waiting_.by_resources(); }
  [[nodiscard]] const Queues& waiting() const { return waiting_; }
  [[nodiscard]] const std::unordered_set<JobId>& started() const { return started_; }  // And not yet ended.
  [[nodiscard]] const Vacancies& vacancies() const { return vacancies_; }
  [[nodiscard]] const std::set<JobId>& booked() const { return booked_; }
  [[nodiscard]] const std::set<JobId>& elastic() const { return elastic_; }  // See keeps_core().
  [[nodiscard]] const LimitBook& limits() const { return limits_; }
  [[nodiscard]] const RequestMix& mix() const { return mix_; }

  // As admit() has it, but remembered.
  [[nodiscard]] Result<Totals> admit(const Resources& resources) const { return studies_.admit(resources, inventory); }
  // A copy that other jobs share.
  [[nodiscard]] Shared<Resources> shared(const Shared<Resources>& resources) const {
    return studies_.shared(resources);
  }

  // The user's jobs that hold GPUs or are being resized, the earliest started first.
  [[nodiscard]] std::vector<const Job*> gpu_jobs_of(Uid uid) const;

  [[nodiscard]] const Job* find(JobId id) const { return jobs_.find(id); }
  [[nodiscard]] const Job& job(JobId id) const { return jobs_.at(id); }
  [[nodiscard]] const ArrayTally* find_array(JobId id) const;
  [[nodiscard]] const Job* find_task(JobId array, std::uint32_t index) const;

  // An array's records, or else the one job with that id.
  [[nodiscard]] std::vector<const Job*> records_of(JobId id) const;

  // Replaces the inventory, and enters the jobs in the new one.
  void reconfigure(const Config& config);
  // The same if only hosts or reservations differ, at a cost that does not follow the number of waiting jobs.
  void replace_hosts(const Config& config);

  const Job& insert(Job job);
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
  void enter_holdings(const Job& job);
  void replace_inventory(const Config& config);
  static void mind_booking(Job& job, const std::shared_ptr<const JobSpec>& spec_before);

  JobTable jobs_;
  Queues waiting_;
  std::unordered_set<JobId> started_;
  Vacancies vacancies_;
  mutable Studies studies_;
  std::map<JobId, ArrayTally> arrays_;
  std::set<JobId> booked_;
  std::set<JobId> elastic_;
  ChunkedSet<std::tuple<Uid, TimePoint, JobId>> gpu_jobs_;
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
