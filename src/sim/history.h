#pragma once

#include "model/queries.h"
#include "sim/workload.h"

// A cluster's own past, as a workload.
namespace muster::sim {

struct History {
  Workload workload;
  Schedule actual;
};

// From every attempt of the jobs. A job arrives when it became eligible, and one that still runs ends `now`.
// A job that was preempted and requeued stays one job; any other attempt is a job of its own.
[[nodiscard]] History history_of(std::vector<Job> attempts, TimePoint now);

// The cluster as it is, but with everything in service.
[[nodiscard]] Config config_of(const ClusterView& cluster, Policy policy);

// The rules of a muster.toml that was read with Hostnames::kAny, and its partitions if it declares any, on the hosts of
// `present`.
[[nodiscard]] Config with_rules_of(Config file, const Config& present);

// A job loses the partitions, account, QOS and reservation that the configuration lacks, and so gets the defaults.
// Its owner becomes a member of the account that it keeps, as they were when it ran.
void reconcile(Workload& workload, Config& config);

}  // namespace muster::sim
