#pragma once

#include <map>
#include <optional>

#include "model/commands.h"
#include "scheduler/state.h"

namespace muster {

struct Explanation {
  Reason reason{};
  std::string unavailable_hosts;
};

// Says why jobs wait, through the checks that schedule() makes. It remembers what it works out for each queue,
// so make one for a whole listing, and a new one when the state has changed.
class Explainer {
 public:
  explicit Explainer(const ClusterState& cluster) : cluster_(cluster) {}

  [[nodiscard]] Explanation explain(const Job& job);

 private:
  const Explanation& obstacle(const Resources& resources, const Queue& queue);
  [[nodiscard]] bool is_first_in_line(const Job& job);

  const ClusterState& cluster_;
  std::map<const Queue*, Explanation> obstacles_;
  std::optional<std::map<const Partition*, Rank>> first_in_line_;
};

// When and where a request would start if running jobs used all their time. It does not count waiting jobs.
[[nodiscard]] StartEstimate estimate_start(const ClusterState& cluster, const Resources& resources, TimePoint earliest);

}  // namespace muster
