#pragma once

#include <optional>
#include <vector>

#include "cli/submit/job_watch.h"

// Finds the jobs that `muster wait` and `muster logs` are given, however long ago they ended.
namespace muster::cli {

struct NamedJob {
  JobRef ref;
  std::vector<JobView> records;  // Never empty. An array has one for each group of tasks that have fared alike.
};

struct NamedJobs {
  std::vector<NamedJob> jobs;
  JobWatch watch;
};

// Takes "12;cluster" too, as `sbatch --parsable` may print it. Steps are refused.
[[nodiscard]] Result<std::vector<JobRef>> parse_named_jobs(std::span<const std::string> words);

[[nodiscard]] Result<NamedJobs> find_named_jobs(std::span<const JobRef> refs);

// Aims the watch at a job, or at the one task that the record stands for, and at this attempt or at its last.
enum class Attempts : bool { kThis, kAll };
void turn_to(JobWatch& watch, const Job& job, Attempts attempts);

// The record cut down to one of its tasks.
[[nodiscard]] Job only_task(Job record, std::uint32_t task);

// Says so if the job will not start unless somebody acts.
void note_if_stuck(const JobView& view);

}  // namespace muster::cli
