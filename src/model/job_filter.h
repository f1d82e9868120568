#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/job.h"

namespace muster {

// A job as users name it. An array's id alone means all of its tasks.
struct JobRef {
  JobId id{};
  IndexSet tasks;
  std::optional<StepId> step;
  MUSTER_FIELDS(id, tasks, step)
};

// "12", "12_3", "12_[3-5,7]", "12.0", "12_3.batch"
[[nodiscard]] Result<JobRef> parse_job_ref(std::string_view text);

// The same, separated by commas or blanks.
[[nodiscard]] Result<std::vector<JobRef>> parse_job_refs(std::string_view text);
[[nodiscard]] std::string format_job_ref(const JobRef& ref);

// "12", "12_3" or "12_[3-5]", as it is typed and whether or not it has started.
[[nodiscard]] std::string typed_id(const Job& job);

// A job must match something in each list that is not empty.
struct JobFilter {
  std::vector<JobRef> jobs;
  std::vector<Uid> users;
  std::vector<JobState> states;
  std::vector<std::string> names;
  std::vector<std::string> partitions;
  std::vector<std::string> hosts;
  std::vector<std::string> accounts;
  std::vector<RecordedOption> recorded;  // Values under one name are alternatives.
  bool names_in_any_case{};              // For reports; a change needs the exact name.
  MUSTER_FIELDS(jobs, users, states, names, partitions, hosts, accounts, recorded, names_in_any_case)

  // Tests everything but `jobs`, which is looked up and not searched for.
  [[nodiscard]] bool admits(const Job& job) const;

  // Refuses one over the limits, and joins the references to each job or step, so that it is looked up once.
  [[nodiscard]] Result<> consolidate();
};

// Whether the reference means this record, or some of its tasks.
[[nodiscard]] bool refers_to(const JobRef& ref, const Job& job);

}  // namespace muster
