#pragma once

#include <span>
#include <string>

#include "cli/report/show.h"
#include "cli/report/squeue_fields.h"
#include "model/queries.h"

// The text of each thing that `scontrol show` knows.
namespace muster::cli {

[[nodiscard]] std::string show_job(const JobRow& row, ShowOptions options);
[[nodiscard]] std::string show_step(const Job& job, const Step& step, ShowOptions options);
[[nodiscard]] std::string show_host(const HostView& host, std::span<const std::string> partitions, ShowOptions options);
[[nodiscard]] std::string show_partition(const PartitionView& partition, const ClusterView& cluster,
                                         ShowOptions options);
[[nodiscard]] std::string show_config(const ClusterView& cluster, const Policy& policy, const ControllerStatus& status,
                                      TimePoint now);

}  // namespace muster::cli
