#pragma once

#include <string>

#include "model/config.h"
#include "model/job_spec.h"

// What a partition gives to a job that does not say.
namespace muster::cluster {

void add_defaults(JobSpec& spec, const PartitionPolicy& partition);

// These take out what the policy has supplied: the account, QOS and time limit, or the GPUs, CPUs and memory.
void forget_default_terms(JobSpec& spec);
void forget_default_sizes(JobSpec& spec);

// "unless you say otherwise, general adds --cpus-per-gpu=8"; empty if it has added nothing.
[[nodiscard]] std::string describe_default_sizes(const JobSpec& spec);

}  // namespace muster::cluster
