#pragma once

#include <optional>
#include <span>
#include <string>

#include "model/queries.h"

// What squeue, sacct and scontrol all say of a job, and that the record does not hold as it stands.
namespace muster::cli {

// The one task that a row is about. A record that is still an array's remainder has none, even if one task is left,
// unless that task was named in `asked_for`.
[[nodiscard]] std::optional<std::uint32_t> sole_task(const Job& job, std::span<const JobRef> asked_for);

// "12", "12_3" or "12_[4-9%2]".
[[nodiscard]] std::string job_id_text(const Job& job, std::optional<std::uint32_t> task);

// "3", "4-9%2" or "N/A".
[[nodiscard]] std::string task_id_text(const Job& job, std::optional<std::uint32_t> task);

// "12.0" or "12_3.batch".
[[nodiscard]] std::string step_id_text(const Job& job, const Step& step);

// Orders by submission, and an array's tasks by index.
[[nodiscard]] std::int64_t job_rank(const Job& job, std::optional<std::uint32_t> task);

[[nodiscard]] std::string reason_text(const JobView& view);

// What it waits for, other than its turn; else "None".
[[nodiscard]] std::string_view blocking_reason(const JobView& view);

// Which scheduler started it. Muster has one, which backfills too.
[[nodiscard]] std::string_view scheduling_flag(const Job& job);

// What it holds or held; for a job that has not started, what it asks for.
[[nodiscard]] Totals job_totals(const Job& job);
[[nodiscard]] std::string job_tres(const Job& job);

// The nodes that squeue and scontrol show for a waiting job. This is Slurm 22.05's estimate, which can be one more
// than the job will get: it is never used for scheduling.
[[nodiscard]] std::uint32_t estimated_nodes(const Job& job, Milli most_host_cpus);

// While it completes, only the hosts that it has not left yet.
[[nodiscard]] Allocation occupied_hosts(const Job& job);

// The actual time, or else the one that the scheduler expects, or that --begin and the time limit imply.
[[nodiscard]] std::optional<TimePoint> expected_eligible_time(const Job& job);
[[nodiscard]] std::optional<TimePoint> expected_start(const JobView& view, TimePoint now);
[[nodiscard]] std::optional<TimePoint> expected_end(const JobView& view, TimePoint now);

// Where a waiting job is expected to run; empty if that is not known.
[[nodiscard]] std::string expected_hosts(const JobView& view);

// When it was told to make room.
[[nodiscard]] std::optional<TimePoint> preempt_time(const Job& job);

[[nodiscard]] Seconds step_elapsed(const Step& step, TimePoint now);

// A running step is suspended with its job.
[[nodiscard]] JobState step_state(const Job& job, const Step& step);

// Whether the step is among those asked for. A reference to a whole job means all of its steps, as does none at all.
[[nodiscard]] bool step_is_asked_for(const Job& job, const Step& step, std::span<const JobRef> refs);

// The request, with the cluster's default worked out for each CPU.
[[nodiscard]] MemoryRequest memory_request(const Job& job);
[[nodiscard]] std::uint32_t min_cpus_per_node(const Resources& resources);
[[nodiscard]] std::uint32_t cpus_per_task(const Resources& resources);
[[nodiscard]] Mebibytes min_disk(const JobSpec& spec);
[[nodiscard]] Seconds boot_delay(const JobSpec& spec);
[[nodiscard]] std::string_view qos_of(const JobSpec& spec);
[[nodiscard]] std::string_view oversubscribe_text(const JobSpec& spec);
[[nodiscard]] std::string recorded_or(const JobSpec& spec, std::string_view option, std::string_view if_absent);
[[nodiscard]] std::string recorded_flag(const JobSpec& spec, std::string_view option);  // "1" or "0"

// These are "gres:gpu:2", or empty.
[[nodiscard]] std::string cpus_per_tres(const Resources& resources);
[[nodiscard]] std::string memory_per_tres(const Resources& resources);
[[nodiscard]] std::string tres_per_socket(const JobSpec& spec);

// "gpu:closest" or empty, for --gpu-bind and --gpu-freq.
[[nodiscard]] std::string gpu_setting(const JobSpec& spec, std::string_view option);

// "Block", "Cyclic", "Plane", or "Unknown" for a batch script.
[[nodiscard]] std::string_view distribution_text(const Step& step);

}  // namespace muster::cli
