#include "cli/step/task_ledger.h"

#include <algorithm>
#include <cstring>

#include <fmt/core.h>

#include "base/text.h"
#include "model/job_environment.h"

namespace muster::cli {
namespace {

std::string name_tasks(std::vector<std::uint32_t> ranks) {
  std::ranges::sort(ranks);
  std::vector<std::string> runs;
  for (std::size_t first = 0, last = 0; first < ranks.size(); first = ++last) {
    while (last + 1 < ranks.size() && ranks[last + 1] == ranks[last] + 1) ++last;
    runs.push_back(first == last ? fmt::format("{}", ranks[first]) : fmt::format("{}-{}", ranks[first], ranks[last]));
  }
  return fmt::format("{} {}", ranks.size() == 1 ? "task" : "tasks", join(runs, ","));
}

std::string cause_of(const wire::TaskExited& task) {
  if (!task.problem.empty()) return task.problem;
  if (task.out_of_memory) return "Out Of Memory";
  if (task.exit.signal != 0) return ::strsignal(task.exit.signal);
  return fmt::format("Exited with exit code {}", task.exit.code);
}

// ", GPU 1 (a100, GPU-5e3f...)" or ", GPUs 0-3"
std::string name_gpus(const HostShare& share, const std::vector<std::uint32_t>& gpus) {
  if (gpus.size() != 1) return gpus.empty() ? "" : ", GPUs " + IndexSet(gpus).ranges();
  std::vector<std::string> details;
  for (const DeviceShare& device : share.devices) {
    if (device.index == gpus.front()) details = {device.type, device.id};
  }
  std::erase(details, "");
  return fmt::format(", GPU {}{}", gpus.front(), details.empty() ? "" : " (" + join(details, ", ") + ")");
}

}  // namespace

void TaskLedger::note_if_first_failure(const wire::TaskExited& task) {
  if (!task.exit.succeeded()) blame(task.rank, task.gpus, cause_of(task));
}

void TaskLedger::note_abort(std::uint32_t rank, int code) {
  blame(rank, {}, fmt::format("MPI_Abort with code {}", code));
}

void TaskLedger::note_finalize(std::uint32_t rank) {
  finalized_.insert(rank);
  deserters_.erase(rank);
}

bool TaskLedger::blame_deserter() {
  if (has_deserter()) blame(*deserters_.begin(), {}, "it exited without MPI_Finalize");
  return has_deserter();
}

void TaskLedger::blame(std::uint32_t rank, std::vector<std::uint32_t> gpus, std::string_view cause) {
  if (first_failure_ || exits_.size() == 1) return;
  const auto ranks = assign_ranks(step_);
  for (std::size_t node = 0; node < ranks.size(); ++node) {
    const auto place = std::ranges::find(ranks[node], rank);
    if (place == ranks[node].end()) continue;
    const HostShare& share = step_.allocation[node];
    if (gpus.empty()) gpus = gpus_of(share);
    if (gpu_by_place_) gpus = run_of_gpus(gpus, 1, place - ranks[node].begin());
    first_failure_ =
        fmt::format("the first to fail was rank {} on {}{}: {}", rank, share.host, name_gpus(share, gpus), cause);
    return;
  }
}

void TaskLedger::note_exit(const std::string& host, const wire::TaskExited& task) {
  if (task.rank < exits_.size() && !std::exchange(exits_[task.rank], task.exit)) ++exited_;
  worst_ = worse_of(worst_, task.exit);
  if (!finalized_.contains(task.rank)) deserters_.insert(task.rank);
  if (!task.exit.succeeded()) untold_[{host, cause_of(task)}].push_back(task.rank);
}

std::vector<std::string> TaskLedger::tell_failures() {
  std::vector<std::string> lines;
  for (auto& [key, ranks] : std::exchange(untold_, {})) {
    lines.push_back(fmt::format("{}: {}: {}", key.first, name_tasks(std::move(ranks)), key.second));
  }
  return lines;
}

std::vector<std::string> TaskLedger::describe_states() const {
  std::map<std::string_view, std::vector<std::uint32_t>, std::greater<>> states;
  for (std::uint32_t rank = 0; const std::optional<ExitStatus>& exit : exits_) {
    std::string_view state = "running";
    if (exit) state = exit->succeeded() ? "exited" : "exited abnormally";
    states[state].push_back(rank++);
  }
  std::vector<std::string> lines;
  lines.reserve(states.size());
  for (auto& [state, ranks] : states) lines.push_back(fmt::format("{}: {}", name_tasks(std::move(ranks)), state));
  return lines;
}

}  // namespace muster::cli
