#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/commands.h"
#include "model/config.h"
#include "model/host.h"
#include "model/job_filter.h"
#include "model/step.h"

// What users ask about the cluster, each with its answer as `Reply`.
namespace muster {

// The points that a waiting job's priority is the sum of, less its nice value.
struct PriorityParts {
  std::int64_t base{};  // Or all of it, if an admin has set it.
  std::int64_t age{};
  std::int64_t fair_share{};
  std::int64_t shortness{};
  std::int64_t qos{};
  std::int64_t nice{};
  MUSTER_FIELDS(base, age, fair_share, shortness, qos, nice)
};

struct JobView {
  Job job;  // If the filter named some of a record's tasks, it stands for only those.
  Reason reason{};
  std::string unavailable_hosts;          // With Reason::kHostsUnavailable.
  std::vector<Step> steps;                // If asked for: the batch step first.
  std::string submit_line;                // If asked for, to the owner and admins.
  std::optional<StepId> more_steps_from;  // They did not all fit: ListSteps gives the rest.
  std::string reason_word;                // With Reason::kLimit: Slurm's word for that limit.
  std::optional<StartEstimate> estimate;  // This and the next: if asked for, of an eligible job.
  std::optional<PriorityParts> priority;
  std::string modules;     // With the submit line.
  std::string preemption;  // From AwaitJob, of a job that has been told to make room: for whom, and why.
  MUSTER_FIELDS(job, reason, unavailable_hosts, steps, submit_line, more_steps_from, reason_word, estimate, priority,
                modules, preemption)
};

// Long lists come in pages, by job id, so that they hold up nobody else. A page may be empty and not the last.
struct JobPage {
  std::vector<JobView> jobs;
  std::optional<JobId> more_after;
  std::string cluster;
  bool unknown_job{};    // None of the jobs that the filter named is known.
  Milli most_host_cpus;  // Of the largest host.
  MUSTER_FIELDS(jobs, more_after, cluster, unknown_job, most_host_cpus)
};

// Unfinished jobs and those that ended lately.
struct ListJobs {
  using Reply = JobPage;
  JobFilter filter;
  JobId after{};
  bool with_steps{};  // The running ones.
  bool with_estimates{};
  bool with_priorities{};
  MUSTER_FIELDS(filter, after, with_steps, with_estimates, with_priorities)
};

// Every job there has been that existed at some time between `from` and `until`.
struct ListHistory {
  using Reply = JobPage;
  JobFilter filter;
  JobId after{};
  bool with_steps{};
  bool with_earlier_attempts{};
  bool with_submit_line{};
  std::optional<TimePoint> from;
  std::optional<TimePoint> until;
  MUSTER_FIELDS(filter, after, with_steps, with_earlier_attempts, with_submit_line, from, until)
};

// The latest attempt of every job there has been, the newest first. JobPage::more_after is the next page's `before`.
struct SearchJobs {
  using Reply = JobPage;
  JobFilter filter;
  std::string text;  // Words that must each be in the id, name or comment, in any case.
  std::optional<JobId> before;
  std::uint32_t most{};
  MUSTER_FIELDS(filter, text, before, most)
};

// A preempted attempt shows as that only once the next has begun, since clients take the state for a final one.
[[nodiscard]] inline JobState state_in_history(const Job& job) {
  const bool gave_way = job.state == JobState::kRequeued && job.end_reason == Reason::kPreempted;
  return gave_way ? JobState::kPreempted : job.settled_state();
}

struct StepPage {
  std::vector<Step> steps;
  std::optional<StepId> more_from;
  MUSTER_FIELDS(steps, more_from)
};

struct ListSteps {
  using Reply = StepPage;
  AttemptKey attempt;
  StepId from{};
  bool only_running{};
  MUSTER_FIELDS(attempt, from, only_running)
};

// The environment is kept only while squeue still knows the job.
struct GetPayload {
  using Reply = Payload;
  JobId job{};
  MUSTER_FIELDS(job)
};

enum class Milestone : std::uint8_t {
  kStarted,   // Or ended without starting.
  kStopping,  // Completing or ended.
  kEnded,     // For an array's id: every task, and the view is of the one that fared worst.
};

// Answered when the job gets there. Asking about one's own interactive job takes it over from a lost connection.
struct AwaitJob {
  using Reply = JobView;
  JobId job{};
  Milestone milestone{};
  bool take_over{};
  std::optional<std::uint32_t> attempt;  // Also answered when the job has gone on to a later one than this.
  std::optional<std::uint32_t> task;     // Of the array `job`: only this one, whatever id it comes to have.
  MUSTER_FIELDS(job, milestone, take_over, attempt, task)
};

// Answered once the step's end is stored.
struct AwaitStep {
  using Reply = Step;
  AttemptKey attempt;
  StepId step{};
  MUSTER_FIELDS(attempt, step)
};

struct HostView {
  HostConfig config;
  HostStatus status;
  bool responding{};
  bool completing{};  // A job's processes are being ended there.
  std::uint32_t jobs{};
  Milli cpus_used;
  Mebibytes memory_used;
  std::vector<Milli> devices_used;  // By index.
  std::string reservation;          // The one that holds it now; of several, that for maintenance.
  bool maintenance{};
  bool planned{};  // It is idle, and booked for a waiting job.
  MUSTER_FIELDS(config, status, responding, completing, jobs, cpus_used, memory_used, devices_used, reservation,
                maintenance, planned)
};

struct PartitionView {
  PartitionConfig config;
  PartitionState state{};
  bool preemptible{};  // The policy lets some of its jobs be preempted.
  MUSTER_FIELDS(config, state, preemptible)
};

struct ClusterView {
  Settings settings;
  std::vector<HostView> hosts;
  std::vector<PartitionView> partitions;
  std::vector<Reservation> reservations;  // Those that are not over.
  TimePoint time;
  bool more_hosts{};  // Some were left out for `most_hosts`.
  MUSTER_FIELDS(settings, hosts, partitions, reservations, time, more_hosts)
};

struct DescribeCluster {
  using Reply = ClusterView;
  std::optional<std::uint32_t> most_hosts;
  std::string after;  // Only the hosts that follow this one in hostlist order, and no partitions or reservations.
  MUSTER_FIELDS(most_hosts, after)
};

struct ControllerStatus {
  std::string cluster;
  std::string version;
  std::string host;
  Uid owner{};
  TimePoint started;
  std::uint64_t waiting_jobs{};
  std::uint64_t running_jobs{};
  std::string store_problem;  // Why new jobs are being refused.
  Leadership leadership;
  MUSTER_FIELDS(cluster, version, host, owner, started, waiting_jobs, running_jobs, store_problem, leadership)
};

struct Ping {
  using Reply = ControllerStatus;
};

}  // namespace muster
