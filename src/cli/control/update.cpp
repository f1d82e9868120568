#include "cli/control/update.h"

#include <algorithm>
#include <array>
#include <optional>

#include <fmt/core.h>

#include "base/system.h"
#include "base/text.h"
#include "cli/control/pairs.h"
#include "model/job_edit.h"

namespace muster::cli {
namespace {

template <class State>
struct NamedState {
  std::string_view name;
  std::size_t shortest;
  State state;
};

constexpr auto kServices = std::to_array<NamedState<Service>>({
    {"DRAIN", 3, Service::kDrain},
    {"DRAINED", 7, Service::kDrain},
    {"DRAINING", 8, Service::kDrain},
    {"FAIL", 3, Service::kDrain},
    {"DOWN", 3, Service::kDown},
    {"RESUME", 3, Service::kUp},
    {"UNDRAIN", 3, Service::kUp},
    {"IDLE", 3, Service::kUp},
});

constexpr auto kPartitionStates = std::to_array<NamedState<PartitionState>>({
    {"UP", 1, PartitionState::kUp},
    {"DOWN", 2, PartitionState::kDown},
    {"DRAIN", 2, PartitionState::kDrain},
    {"INACTIVE", 1, PartitionState::kInactive},
});

template <class State, std::size_t Count>
Result<State> parse_state(std::string_view text, const std::array<NamedState<State>, Count>& states,
                          std::string remedy) {
  for (const NamedState<State>& entry : states) {
    if (abbreviates(text, entry.name, entry.shortest)) return entry.state;
  }
  return fail(Errc::kBadValue, fmt::format("Invalid input: State={}", in_quotes(text)), std::move(remedy));
}

std::unexpected<Error> no_changes(std::string_view example) {
  return fail(Errc::kBadValue, "No changes specified", fmt::format("add one, such as {}", example));
}

Result<std::vector<JobRef>> parse_ids(std::string_view text) {
  Result<std::vector<JobRef>> jobs = parse_job_refs(text);
  if (jobs && !jobs->empty()) return jobs;
  return fail(Errc::kBadValue, fmt::format("Invalid job id specified: {}", in_quotes(text)),
              "write a job as 12, and array tasks as 12_3 or 12_[3-5]");
}

Result<Update> update_jobs(JobFilter filter, Pairs& pairs) {
  if (const auto user = pairs.take("UserId", 3)) {
    MUSTER_ASSIGN(filter.users.emplace_back(), parse_user(*user));
  }
  if (pairs.rest().empty()) return no_changes("TimeLimit=30");
  for (const JobEdit& edit : pairs.rest()) {
    if (is_only_recorded(edit)) warn(fmt::format("{} is stored, but has no effect in this release", edit.key));
  }
  return ChangeJobs{.filter = std::move(filter), .action = EditJob{pairs.rest()}};
}

Result<Update> update_hosts(std::string hosts, Pairs& pairs) {
  const std::optional<std::string> state = pairs.take("State", 1);
  const std::optional<std::string> reason = pairs.take("Reason", 1);
  MUSTER_TRY(pairs.refuse_rest("State and Reason"));
  if (!state && !reason) return no_changes("State=DRAIN Reason='bad fan'");
  SetHostService request{.hosts = std::move(hosts), .reason = reason.value_or("")};
  if (state) {
    MUSTER_ASSIGN(request.service, parse_state(*state, kServices, "use DRAIN, DOWN or RESUME"));
  }
  return request;
}

Result<Update> update_partition(std::string partition, Pairs& pairs) {
  const std::optional<std::string> text = pairs.take("State", 2);
  MUSTER_TRY(pairs.refuse_rest("State"));
  if (!text) return no_changes("State=DRAIN");
  MUSTER_ASSIGN(const PartitionState state, parse_state(*text, kPartitionStates, "use UP, DOWN, DRAIN or INACTIVE"));
  return SetPartitionState{.partition = std::move(partition), .state = state};
}

}  // namespace

Result<Update> parse_update(Arguments words) {
  MUSTER_ASSIGN(Pairs pairs, Pairs::parse(words));
  if (const auto ids = pairs.take("JobId", 3)) {
    MUSTER_ASSIGN(std::vector<JobRef> jobs, parse_ids(*ids));
    return update_jobs({.jobs = std::move(jobs)}, pairs);
  }
  if (const auto name = pairs.take("JobName", 4)) return update_jobs({.names = {*name}}, pairs);
  if (const auto hosts = pairs.take("NodeName", 3)) return update_hosts(*hosts, pairs);
  if (const auto partition = pairs.take("PartitionName", 3)) return update_partition(*partition, pairs);
  return fail(Errc::kBadValue, "No valid entity in update command",
              "say what to change with JobId=, JobName=, NodeName=, PartitionName= or ReservationName=");
}

Result<JobFilter> parse_job_selection(Arguments words) {
  JobFilter filter;
  for (const std::string& word : words) {
    const auto [key, value] = cut(word, '=');
    if (value && (abbreviates(key, "JobName", 4) || equals_ignoring_case(key, "Name"))) {
      filter.names.emplace_back(*value);
      continue;
    }
    MUSTER_ASSIGN(const std::vector<JobRef> jobs, parse_ids(value && abbreviates(key, "JobId", 3) ? *value : word));
    filter.jobs.insert(filter.jobs.end(), jobs.begin(), jobs.end());
  }
  if (filter.jobs.empty() == filter.names.empty()) {
    return fail(Errc::kBadValue, "name the jobs either by id or by JobName=", "write 12,13 or JobName=fit");
  }
  return filter;
}

}  // namespace muster::cli
