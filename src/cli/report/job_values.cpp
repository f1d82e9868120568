#include "cli/report/job_values.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/limits.h"
#include "base/text.h"
#include "cli/report/spelling.h"

namespace muster::cli {

std::optional<std::uint32_t> sole_task(const Job& job, std::span<const JobRef> asked_for) {
  if (!job.array || job.array->tasks.size() != 1) return std::nullopt;
  const std::uint32_t task = job.array->tasks.front();
  const auto names_it = [&](const JobRef& ref) { return ref.id == job.submission() && ref.tasks.contains(task); };
  if (is_array_remainder(job) && std::ranges::none_of(asked_for, names_it)) return std::nullopt;
  return task;
}

std::string job_id_text(const Job& job, std::optional<std::uint32_t> task) {
  if (!job.array) return std::to_string(std::to_underlying(job.id));
  if (task) return fmt::format("{}_{}", job.submission(), *task);
  return fmt::format("{}_[{}]", job.submission(), format_tasks(*job.array));
}

std::string task_id_text(const Job& job, std::optional<std::uint32_t> task) {
  if (!job.array) return "N/A";
  return task ? std::to_string(*task) : format_tasks(*job.array);
}

std::string step_id_text(const Job& job, const Step& step) {
  return fmt::format("{}.{}", display_id(job), step_name(step.id));
}

std::int64_t job_rank(const Job& job, std::optional<std::uint32_t> task) {
  const std::uint32_t index = task.value_or(job.array ? job.array->tasks.front() : 0);
  return static_cast<std::int64_t>((std::to_underlying(job.submission()) * (limits::kArrayIndex + 1)) + index);
}

std::string reason_text(const JobView& view) {
  if (!view.reason_word.empty()) return view.reason_word;
  if (view.unavailable_hosts.empty()) return std::string(name_of(view.reason));
  return fmt::format("{}, UnavailableNodes:{}", name_of(view.reason), view.unavailable_hosts);
}

std::string_view blocking_reason(const JobView& view) {
  const bool in_line = view.reason == Reason::kResources || view.reason == Reason::kPriority;
  if (view.job.state != JobState::kPending || in_line) return name_of(Reason::kNone);
  return view.reason_word.empty() ? cut(name_of(view.reason), ',').first : std::string_view(view.reason_word);
}

std::string_view scheduling_flag(const Job& job) { return job.start_time ? "SchedMain" : ""; }

Totals job_totals(const Job& job) { return job.allocation.empty() ? job.requested : totals_of(job.allocation); }

std::uint32_t estimated_nodes(const Job& job, Milli most_host_cpus) {
  const Resources& asked = job.spec->resources;
  if (asked.cpus_per_task <= 1 || asked.tasks_per_node != 0) return job.requested.nodes;
  const auto on_each =
      static_cast<std::uint32_t>(std::max<std::int64_t>(most_host_cpus / whole(asked.cpus_per_task), 1));
  const std::uint32_t filled = std::max({asked.tasks / on_each, asked.min_nodes, 1U});
  return std::max(filled + (asked.tasks % on_each != 0 ? 1 : 0), job.requested.nodes);
}

Allocation occupied_hosts(const Job& job) {
  Allocation hosts = job.allocation;
  if (job.state == JobState::kCompleting) std::erase_if(hosts, [](const HostShare& share) { return share.released; });
  return hosts;
}

std::optional<TimePoint> expected_eligible_time(const Job& job) {
  return job.eligible_time ? job.eligible_time : job.spec->begin;
}

std::optional<TimePoint> expected_start(const JobView& view, TimePoint now) {
  const Job& job = view.job;
  if (job.start_time) return job.start_time;
  if (job.end_time) return job.end_time;
  if (view.estimate && view.estimate->time) return view.estimate->time;
  return job.spec->begin > now ? job.spec->begin : std::nullopt;
}

std::optional<TimePoint> expected_end(const JobView& view, TimePoint now) {
  const Job& job = view.job;
  if (job.end_time) return job.end_time;
  const std::optional<TimePoint> start = expected_start(view, now);
  const std::optional<TimePoint> evicted = job.eviction ? std::optional(job.eviction->deadline) : std::nullopt;
  if (!start || job.time_limit == kUnlimited) return evicted;
  return earliest(evicted, *start + job.suspended_for + job.time_limit);
}

std::string expected_hosts(const JobView& view) {
  return view.estimate && view.estimate->time ? hostlist_of(view.estimate->allocation) : "";
}

std::optional<TimePoint> preempt_time(const Job& job) {
  return job.eviction ? std::optional(job.eviction->time) : std::nullopt;
}

Seconds step_elapsed(const Step& step, TimePoint now) {
  const auto until = std::chrono::floor<Seconds>(step.end_time.value_or(now));
  return std::max(Seconds{0}, until - std::chrono::floor<Seconds>(step.start_time));
}

JobState step_state(const Job& job, const Step& step) {
  return job.state == JobState::kSuspended && step.state == JobState::kRunning ? job.state : step.state;
}

bool step_is_asked_for(const Job& job, const Step& step, std::span<const JobRef> refs) {
  const auto means_it = [&](const JobRef& ref) { return ref.step.value_or(step.id) == step.id && refers_to(ref, job); };
  return refs.empty() || std::ranges::any_of(refs, means_it);
}

MemoryRequest memory_request(const Job& job) {
  const MemoryRequest& asked = job.spec->resources->memory;
  if (asked.scope == MemoryScope::kPerGpu) return {.scope = MemoryScope::kPerNode};
  if (asked.scope != MemoryScope::kDefault) return asked;
  const Totals totals = job_totals(job);
  return {.scope = MemoryScope::kPerCpu,
          .amount = {totals.memory.value / std::max<std::int64_t>(count_of(totals.cpus), 1)}};
}

std::uint32_t min_cpus_per_node(const Resources& resources) {
  return std::max(resources.min_cpus_per_node, cpus_per_task(resources) * std::max(resources.tasks_per_node, 1U));
}

std::uint32_t cpus_per_task(const Resources& resources) { return std::max(resources.cpus_per_task, 1U); }

Mebibytes min_disk(const JobSpec& spec) {
  const std::string_view text = spec.recorded_value("tmp");
  return text.empty() ? Mebibytes{} : parse_memory(text).value_or(Mebibytes{});
}

Seconds boot_delay(const JobSpec& spec) {
  return parse_duration(recorded_or(spec, "delay-boot", "0")).value_or(Seconds{0});
}

std::string_view qos_of(const JobSpec& spec) {
  const std::string_view qos = spec.recorded_value("qos");
  return qos.empty() ? "normal" : qos;
}

std::string_view oversubscribe_text(const JobSpec& spec) {
  if (spec.recorded_value("exclusive") == "user") return "USER";
  if (spec.recorded_value("exclusive") == "mcs") return "MCS";
  if (spec.resources->exclusive) return "NO";
  return spec.recorded_value("oversubscribe").empty() ? "OK" : "YES";
}

std::string recorded_or(const JobSpec& spec, std::string_view option, std::string_view if_absent) {
  return or_else(spec.recorded_value(option), if_absent);
}

std::string recorded_flag(const JobSpec& spec, std::string_view option) {
  return spec.recorded_value(option).empty() ? "0" : "1";
}

std::string cpus_per_tres(const Resources& resources) {
  return resources.cpus_per_gpu == 0 ? "" : fmt::format("gres:gpu:{}", resources.cpus_per_gpu);
}

std::string memory_per_tres(const Resources& resources) {
  const MemoryRequest& memory = resources.memory;
  return memory.scope == MemoryScope::kPerGpu ? fmt::format("gres:gpu:{}", memory.amount.value) : "";
}

std::string job_tres(const Job& job) {
  return format_tres(job_totals(job), true, job.allocation.empty() ? devices_asked(job) : devices_held(job.allocation));
}

std::string tres_per_socket(const JobSpec& spec) {
  const std::string_view gpus = spec.recorded_value("gpus-per-socket");
  return gpus.empty() ? "" : fmt::format("gres:gpu:{}", gpus);
}

std::string gpu_setting(const JobSpec& spec, std::string_view option) {
  const std::string_view value = spec.recorded_value(option);
  return value.empty() ? "" : fmt::format("gpu:{}", value);
}

std::string_view distribution_text(const Step& step) {
  if (step.id == StepId::kBatch) return "Unknown";
  switch (step.spec.layout.distribution) {
    case Distribution::kBlock: return "Block";
    case Distribution::kCyclic: return "Cyclic";
    case Distribution::kPlane: return "Plane";
    case Distribution::kArbitrary: return "Arbitrary";
    case Distribution::kDefault: break;
  }
  // With at most one task on each host the layouts agree, and Slurm calls that cyclic.
  return totals_of(step.allocation).tasks > step.allocation.size() ? "Block" : "Cyclic";
}

}  // namespace muster::cli
