#pragma once

#include <map>
#include <optional>

#include "scheduler/planner.h"

namespace muster {

struct Explanation {
  Reason reason{};
  std::string unavailable_hosts;
  std::optional<Counter> counter;      // With Reason::kLimit.
  const ReservedHosts* reservation{};  // Another's that is in the way.
  std::optional<Applicant> applicant;  // In the partition that the reason is about.
};

// Says why jobs wait, through the checks that schedule() makes. It remembers what it works out for each line,
// so make one for a whole listing, and a new one when the state has changed.
class Explainer {
 public:
  Explainer(const ClusterState& cluster, TimePoint now) : cluster_(cluster), now_(now) {}

  [[nodiscard]] Explanation explain(const Job& job);

  // The same, but it may lack its applicant. Where nothing else can tell them apart, all the jobs that ask for the same
  // resources share one answer. The job must outlast this.
  [[nodiscard]] Explanation explain_briefly(const Job& job);

  // With the state's bookings.
  [[nodiscard]] const Planner& planner();

 private:
  [[nodiscard]] const Explanation& lasting_obstacle(const Resources& resources, const Queue& queue);
  [[nodiscard]] Explanation examine(const Job& job, const Demand& demand);
  [[nodiscard]] Explanation examine(const Applicant& applicant);
  [[nodiscard]] bool fits_in_service(const Applicant& applicant, const HostSet& usable);

  const ClusterState& cluster_;
  TimePoint now_;
  std::optional<Planner> planner_;
  std::map<const Queue*, Explanation> lasting_;
  std::map<const Line*, Explanation> lines_;
  std::map<const Resources*, Explanation> brief_;
  std::optional<bool> only_resources_matter_;
  std::map<std::tuple<const Demand*, const Partition*, const ReservedHosts*>, bool> fits_;
};

// Slurm's word.
[[nodiscard]] std::string reason_word(const Explanation& explanation, const Policy& policy);

}  // namespace muster
