#include "cli/why/inquiry.h"

#include <algorithm>
#include <set>
#include <tuple>

#include <fmt/core.h>

#include "base/in_words.h"
#include "base/text.h"
#include "cli/common/connection.h"
#include "cli/report/job_values.h"

namespace muster::cli {
namespace {

// Each takes the controller some trial runs of the scheduler, and the reader some lines.
constexpr std::size_t kMostExplained = 8;

JobRef first_task_of(const Job& job) {
  return {.id = job.submission(), .tasks = job.array ? IndexSet(job.array->tasks.front()) : IndexSet()};
}

Result<> find_rivals(wire::Client& client, Facts& facts) {
  const Diagnosis& diagnosis = facts.diagnosis;
  JobFilter filter;
  if (diagnosis.job.eviction) filter.jobs.push_back({.id = diagnosis.job.eviction->for_job});
  for (const Job& attempt : diagnosis.earlier_attempts) {
    if (attempt.eviction) filter.jobs.push_back({.id = attempt.eviction->for_job});
  }
  if (filter.jobs.empty()) return {};
  return for_each_record(client, {.filter = filter}, [&](const JobView& view) -> Result<> {
    if (std::ranges::count(filter.jobs, view.job.id, &JobRef::id) > 0) facts.rivals[view.job.id] = view.job;
    return {};
  });
}

Result<> look_into_run(wire::Client& client, Facts& facts) {
  const Job& job = facts.diagnosis.job;
  if (has_ended(job.state)) {
    MUSTER_TRY(for_each_record(client, {.filter = {.jobs = {first_task_of(job)}}, .with_steps = true},
                               [&](JobView& view) -> Result<> {
                                 facts.steps = std::move(view.steps);
                                 return {};
                               }));
  }
  const JobState state = job.settled_state();
  const bool ran_short = state == JobState::kTimeout || state == JobState::kOutOfMemory;
  if (!ran_short && !job.eviction) return {};
  MUSTER_ASSIGN(const ClusterView cluster, fetch_cluster(client));
  for (const PartitionView& partition : cluster.partitions) {
    if (partition.config.name == job.partition) facts.preemption = partition.config.policy.preemption;
  }
  if (!ran_short) return {};
  Run run = assess({.job = job, .steps = facts.steps}, {}, facts.diagnosis.time);
  run.job.state = state;
  facts.advice = suggest({&run, 1}, ceilings_of(cluster, job.partition));
  return {};
}

Result<Facts> facts_about(wire::Client& client, const Job& job) {
  Facts facts;
  Job& explained = facts.diagnosis.job;
  // An id alone has changes tried on all the tasks of one record, but in an array the controller picks the record.
  if (job.task_count() > 1 && job.state == JobState::kPending) {
    MUSTER_ASSIGN(facts.diagnosis, client.call(ExplainJob{.job = {.id = job.id}}));
  }
  if (!explained.array || explained.array->tasks != job.array->tasks) {
    MUSTER_ASSIGN(facts.diagnosis, client.call(ExplainJob{.job = first_task_of(job)}));
  }
  if (has_ended(job.state) && explained.id == job.id) explained.array = job.array;
  MUSTER_TRY(find_rivals(client, facts));
  if (explained.start_time && !explained.allocation.empty()) MUSTER_TRY(look_into_run(client, facts));
  return facts;
}

std::string tally_of(const JobRef& ref, const std::map<JobState, std::uint32_t>& states) {
  std::vector<std::string> parts;
  std::uint32_t tasks = 0;
  for (const auto& [state, count] : states) {
    parts.push_back(fmt::format("{} {}", count, name_of(state)));
    tasks += count;
  }
  return fmt::format("Array {} has {}: {}.", format_job_ref(ref), counted(tasks, "task"), join(parts, ", "));
}

}  // namespace

Result<Findings> inquire_about(wire::Client& client, const JobRef& ref) {
  std::map<JobState, std::uint32_t> states;
  std::map<std::tuple<JobState, std::string, int, bool>, Job> kinds;
  std::size_t records = 0;
  MUSTER_TRY(for_each_record(client, {.filter = {.jobs = {ref}}}, [&](const JobView& view) -> Result<> {
    const Job& job = view.job;
    ++records;
    states[job.state] += job.task_count();
    const int status = job.state == JobState::kFailed ? job.exit.shell_status() : 0;
    const auto [kind, added] = kinds.try_emplace({job.state, reason_text(view), status, job.eviction.has_value()}, job);
    if (job_rank(job, std::nullopt) < job_rank(kind->second, std::nullopt)) kind->second = job;
    return {};
  }));
  if (kinds.empty()) {
    return fail(Errc::kNotFound, "there is no job " + format_job_ref(ref), "squeue and sacct list your jobs");
  }
  const auto is_fine = [](const auto& kind) {
    const Job& job = kind.second;
    return job.state == JobState::kCompleted || (job.state == JobState::kRunning && !job.eviction);
  };
  if (!std::ranges::all_of(kinds, is_fine)) std::erase_if(kinds, is_fine);
  Findings findings;
  if (records > 1) findings.remarks.push_back(tally_of(ref, states));
  for (const auto& [kind, job] : kinds) {
    if (findings.jobs.size() == kMostExplained) break;
    MUSTER_ASSIGN(findings.jobs.emplace_back(), facts_about(client, job));
  }
  return findings;
}

Result<Findings> inquire_about_waiting_jobs(wire::Client& client, Uid owner) {
  struct Group {
    Job first;
    std::vector<JobId> others;
  };
  std::vector<Group> groups;
  std::map<std::tuple<std::string, Resources, Seconds, std::string>, std::size_t> places;
  std::size_t left_out = 0;
  const ListJobs query{.filter = {.users = {owner}, .states = {JobState::kPending}}};
  MUSTER_TRY(for_each_page(client, query, [&](JobPage& page) -> Result<> {
    for (const JobView& view : page.jobs) {
      const Job& job = view.job;
      std::tuple key(std::string(blocking_reason(view)), *job.spec->resources, job.time_limit,
                     format_dependencies(job.dependencies));
      if (const auto place = places.find(key); place != places.end()) {
        groups[place->second].others.push_back(job.id);
      } else if (groups.size() < kMostExplained) {
        places.emplace(std::move(key), groups.size());
        groups.push_back({.first = job});
      } else {
        ++left_out;
      }
    }
    return {};
  }));
  Findings findings;
  if (groups.empty()) findings.remarks.emplace_back("You have no waiting jobs. `muster why JOB` explains any other.");
  if (left_out > 0) {
    findings.remarks.push_back(
        fmt::format("This leaves out {}; `muster why JOB` explains any one.", counted(left_out, "later job")));
  }
  for (Group& group : groups) {
    MUSTER_ASSIGN(findings.jobs.emplace_back(), facts_about(client, group.first));
    findings.jobs.back().look_alikes = std::move(group.others);
  }
  return findings;
}

}  // namespace muster::cli
