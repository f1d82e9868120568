#include "model/job.h"

#include <sys/wait.h>

#include <algorithm>

#include <fmt/core.h>

#include "base/text.h"

namespace muster {

ExitStatus ExitStatus::from_wait_status(int status) {
  return WIFSIGNALED(status) ? ExitStatus{.signal = WTERMSIG(status)} : ExitStatus{.code = WEXITSTATUS(status)};
}

ExitStatus worse_of(ExitStatus a, ExitStatus b) { return b.shell_status() > a.shell_status() ? b : a; }

std::uint32_t Job::priority() const {
  if (hold != Hold::kNone) return 0;
  if (known_priority != 0) return known_priority;
  if (spec->priority) return *spec->priority;
  return static_cast<std::uint32_t>(std::max<std::int64_t>(kUsualPriority - spec->nice, 1));
}

JobState Job::settled_state() const {
  if (state != JobState::kCompleting) return state;
  return end_reason == Reason::kResized ? JobState::kResizing : outcome;
}

std::optional<TimePoint> Job::last_chance() const {
  return spec->deadline && elastic->last_gpus != 0 ? *spec->deadline - Seconds{1} : spec->last_chance();
}

Seconds Job::elapsed(TimePoint now) const {
  if (!start_time) return {};
  // Whole seconds at both ends, so that the figure agrees with the start and end shown beside it.
  const TimePoint until = suspended_since.value_or(end_time.value_or(now)) - suspended_for;
  return std::max(Seconds{0}, std::chrono::floor<Seconds>(until) - std::chrono::floor<Seconds>(*start_time));
}

std::optional<TimePoint> Job::limit_time() const {
  if (state != JobState::kRunning || time_limit == kUnlimited) return std::nullopt;
  return *start_time + suspended_for + time_limit;
}

bool is_array_remainder(const Job& job) {
  return job.array && job.id == job.array->array_id && !job.start_time && job.attempt == 0;
}

std::string display_id(const Job& job) {
  if (!job.array) return fmt::format("{}", job.id);
  const ArrayTasks& array = *job.array;
  if (array.tasks.size() == 1 && !is_array_remainder(job)) {
    return fmt::format("{}_{}", array.array_id, array.tasks.front());
  }
  const std::string throttle = array.throttle == 0 ? "" : fmt::format("%{}", array.throttle);
  return fmt::format("{}_[{}{}]", array.array_id, array.tasks.text(), throttle);
}

std::string partition_text(const Job& job) {
  return job.partition.empty() ? join(job.spec->resources->partitions, ",") : job.partition;
}

}  // namespace muster
