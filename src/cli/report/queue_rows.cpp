#include "cli/report/queue_rows.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "cli/report/job_values.h"

namespace muster::cli {
namespace {

void add_rows(std::vector<JobRow>& rows, JobRow row, bool row_per_task) {
  if (!row_per_task || !row.job().array) {
    rows.push_back(row);
    return;
  }
  for (const std::uint32_t task : row.job().array->tasks.indices()) {
    row.task = task;
    rows.push_back(row);
  }
}

}  // namespace

bool is_waiting_task(const JobView& view) { return view.job.array && view.job.state == JobState::kPending; }

void fold_waiting_tasks(std::vector<JobView>& jobs) {
  std::map<std::tuple<JobId, std::string, std::string>, std::vector<JobView*>> groups;
  for (JobView& view : jobs) {
    if (!is_waiting_task(view)) continue;
    groups[{view.job.submission(), partition_text(view.job), reason_text(view)}].push_back(&view);
  }
  for (const auto& [key, group] : groups) {
    const auto remainder = std::ranges::find_if(group, [](const JobView* view) { return !sole_task(view->job, {}); });
    if (group.size() == 1 || remainder == group.end()) continue;
    std::vector<std::uint32_t> tasks;
    for (JobView* view : group) {
      std::ranges::copy(std::exchange(view->job.array->tasks, {}).indices(), std::back_inserter(tasks));
    }
    (*remainder)->job.array->tasks = IndexSet(std::move(tasks));
  }
  std::erase_if(jobs, [](const JobView& view) { return view.job.task_count() == 0; });
}

std::vector<JobRow> job_rows(std::span<const JobView> jobs, const RowChoices& choices, const QueueContext& context) {
  std::vector<JobRow> rows;
  rows.reserve(jobs.size());
  for (const JobView& view : jobs) {
    JobRow row{.context = &context, .view = &view, .task = sole_task(view.job, choices.asked_for)};
    if (!choices.row_per_partition || !view.job.partition.empty()) {
      add_rows(rows, row, choices.row_per_task);
      continue;
    }
    for (const std::string& partition : row.asked().partitions) {
      row.partition = partition;
      add_rows(rows, row, choices.row_per_task);
    }
  }
  return rows;
}

std::vector<StepRow> step_rows(std::span<const JobView> jobs, const RowChoices& choices, const QueueContext& context) {
  std::vector<StepRow> rows;
  for (const JobView& view : jobs) {
    for (const Step& step : view.steps) {
      if (!step_is_asked_for(view.job, step, choices.asked_for)) continue;
      rows.push_back({.context = &context, .job = &view.job, .step = &step});
    }
  }
  return rows;
}

}  // namespace muster::cli
