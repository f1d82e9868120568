#include "cluster/forecast.h"

#include <algorithm>
#include <ranges>

#include "scheduler/timeline.h"

namespace muster::cluster {
namespace {

constexpr std::size_t kMostCopied = 1000;  // Waiting jobs.

// In looks at a host or job. It comes to some tens of milliseconds.
constexpr std::size_t kMostWork = 200'000;
constexpr std::size_t kWorkOfAChange = 50;

std::size_t count_lines(const ClusterState& state) {
  std::size_t lines = 0;
  for (const auto& [resources, queue] : state.queues()) lines += queue.lines.size();
  return lines;
}

}  // namespace

struct Forecast::Selection {
  std::vector<const Job*> jobs;
  std::vector<JobId> cut_after;
  bool whole{};
};

TaskKey first_task_of(const Job& job) { return {job.submission(), job.array ? job.array->tasks.front() : 0}; }

Forecast::Selection Forecast::select(const Core& core, const Job* subject) {
  const ClusterState& state = core.state();
  Selection selection{.whole = state.jobs().size() <= kMostCopied + core.relations().started_jobs()};
  if (selection.whole) {
    for (const auto& [id, job] : state.jobs()) selection.jobs.push_back(&job);
    return selection;
  }
  std::set<JobId> ids = state.booked();
  if (subject != nullptr) ids.insert(subject->id);
  for (const Host& host : core.inventory().hosts()) ids.insert(host.jobs.begin(), host.jobs.end());
  const std::size_t depth = std::max<std::size_t>(kMostCopied / std::max<std::size_t>(count_lines(state), 1), 2);
  for (const auto& [resources, queue] : state.queues()) {
    for (const auto& [terms, line] : queue.lines) {
      JobId last{};
      for (const Arrival& arrival : line | std::views::take(depth)) ids.insert(last = arrival.job);
      if (line.size() > depth) selection.cut_after.push_back(last);
    }
  }
  for (const JobId id : std::set(ids)) ids.insert(core.job(id).submission());  // An array cannot end without this one.
  for (const JobId id : ids) selection.jobs.push_back(&core.job(id));
  return selection;
}

Forecast::Forecast(const Core& core, const Job* subject) : Forecast(core, select(core, subject)) {}

Forecast::Forecast(const Core& core, Selection selection)
    : rehearsal_(Core(core, selection.jobs)),
      whole_(selection.whole),
      cut_after_(std::move(selection.cut_after)),
      horizon_(core.now()) {}

bool Forecast::step(TimePoint last) {
  Core& copy = core();
  if (std::exchange(begun_, true)) {
    const std::optional<TimePoint> next = rehearsal_.next_event();
    const bool over = !next || !is_known(*next, copy.now()) || copy.relations().waiting_jobs() == 0;
    horizon_ = over ? TimePoint::max() : *next;
    if (over || *next > last || work_ > kMostWork) return false;
    rehearsal_.move_to(*next);
  }
  const std::vector<Job> changed = rehearsal_.settle();
  // From here on, jobs that were left out would have had their turn.
  const auto has_run_dry = [&](JobId id) {
    return copy.state().find(id) == nullptr || copy.job(id).state != JobState::kPending;
  };
  if (std::ranges::any_of(cut_after_, has_run_dry)) return false;

  for (const Job& job : changed) {
    if (job.start_time != copy.now()) continue;
    estimates_.try_emplace(
        first_task_of(job),
        StartEstimate{.time = job.start_time, .partition = job.partition, .allocation = job.allocation});
  }
  const ClusterState& state = copy.state();
  work_ += 1 + cut_after_.size() + (changed.size() * kWorkOfAChange);
  if (!changed.empty() || !copy.inventory().reservations().empty()) {
    work_ += (copy.inventory().hosts().size() * (1 + state.queues().size())) + (4 * count_lines(state)) +
             copy.relations().started_jobs() + state.usage.entries().size();
  }
  return true;
}

Estimates Forecast::run() {
  while (step(TimePoint::max())) {
  }
  return std::move(estimates_);
}

std::optional<StartEstimate> Forecast::run_until_start_of(TaskKey task, TimePoint last) {
  while (step(last)) {
    if (const auto found = estimates_.find(task); found != estimates_.end()) return found->second;
  }
  return std::nullopt;
}

std::optional<StartEstimate> booked_start(const Job& job, TimePoint now) {
  if (!job.booking || !is_known(job.booking->time, now)) return std::nullopt;
  return StartEstimate{.time = std::max(job.booking->time, now),
                       .partition = job.booking->partition,
                       .allocation = job.booking->allocation};
}

}  // namespace muster::cluster
