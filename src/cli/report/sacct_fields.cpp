#include "cli/report/sacct_fields.h"

#include <algorithm>
#include <array>
#include <functional>
#include <iterator>

#include <fmt/core.h>

#include "base/system.h"
#include "base/text.h"
#include "cli/report/job_values.h"
#include "cli/report/table.h"

namespace muster::cli {
namespace {

using Row = const HistoryRow&;
using Text = std::string (*)(Row);
using std::to_string;
using enum Overflow;

// Fields that are blank in the other kind of row.
template <Text Value>
std::string of_job(Row r) {
  return r.step == nullptr ? Value(r) : "";
}

template <Text Value>
std::string of_step(Row r) {
  return r.step != nullptr ? Value(r) : "";
}

// Usage is stored once a step has ended.
template <Text Value>
std::string of_measured_step(Row r) {
  return r.step != nullptr && (r.step->end_time || r.live_memory_kib) ? Value(r) : "";
}

// The peak is of one process; for several tasks, neither their mean nor whose it was is kept.
template <Text Value>
std::string of_single_task(Row r) {
  return r.step != nullptr && totals_of(r.step->allocation).tasks <= 1 ? of_measured_step<Value>(r) : "";
}

template <Literal Option>
std::string recorded(Row r) {
  return r.step == nullptr ? recorded_or(r.spec(), Option.letters.data(), "") : "";
}

const Allocation& allocation(Row r) { return r.step != nullptr ? r.step->allocation : r.job().allocation; }
Totals totals(Row r) { return r.step != nullptr ? totals_of(r.step->allocation) : job_totals(r.job()); }
Totals requested(Row r) { return r.step != nullptr ? totals(r) : r.job().requested; }

std::optional<TimePoint> truncated(std::optional<TimePoint> time, const HistoryContext& context) {
  if (time && context.cut_before) time = std::max(*time, *context.cut_before);
  if (time && context.cut_after) time = std::min(*time, *context.cut_after);
  return time;
}

std::optional<TimePoint> start_time(Row r) {
  if (r.step != nullptr) return truncated(r.step->start_time, *r.context);
  return truncated(r.job().start_time ? r.job().start_time : r.job().end_time, *r.context);
}

std::optional<TimePoint> end_time(Row r) {
  const std::optional<TimePoint> end = r.step != nullptr ? r.step->end_time : r.job().end_time;
  return end || !start_time(r) ? truncated(end, *r.context) : r.context->cut_after;
}

Seconds between(TimePoint from, TimePoint until) {
  return std::max(std::chrono::floor<Seconds>(until) - std::chrono::floor<Seconds>(from), Seconds{0});
}

Seconds elapsed(Row r) {
  const TimePoint now = r.context->now;
  const Seconds whole = r.step != nullptr ? step_elapsed(*r.step, now) : r.job().elapsed(now);
  return start_time(r) ? std::min(whole, between(*start_time(r), end_time(r).value_or(now))) : whole;
}

Seconds cpu_time(Row r) { return elapsed(r) * count_of(totals(r).cpus); }

Seconds waited(Row r) {
  const std::optional<TimePoint> eligible = truncated(r.job().eligible_time, *r.context);
  return eligible ? between(*eligible, start_time(r).value_or(r.context->now)) : Seconds{0};
}

Seconds waited_cpu_time(Row r) { return waited(r) * count_of(requested(r).cpus); }

Seconds suspended(Row r) {
  const Job& job = r.job();
  const Seconds so_far =
      job.suspended_since ? between(*job.suspended_since, job.end_time.value_or(r.context->now)) : Seconds{0};
  const Seconds total = std::chrono::floor<Seconds>(job.suspended_for) + so_far;
  return r.step == nullptr || r.step->id == StepId::kBatch ? total : Seconds{0};
}

template <Seconds (*Value)(Row)>
std::string duration(Row r) {
  return format_padded_duration(Value(r));
}

template <Seconds (*Value)(Row)>
std::string seconds(Row r) {
  return to_string(Value(r).count());
}

Usage usage(Row r) {
  if (r.step != nullptr) return r.step->usage;
  Usage total;
  for (const Step& step : r.view->steps) total.add(step.usage);
  return total;
}

// Under an hour it shows thousandths: "01:02.345".
std::string format_cpu(Milliseconds time) {
  const Seconds whole = std::chrono::floor<Seconds>(time);
  if (time == Milliseconds{0} || whole >= std::chrono::hours(1)) return format_padded_duration(whole);
  return fmt::format("{:02}:{:02}.{:03}", whole.count() / 60, whole.count() % 60, (time - whole).count());
}

Milliseconds used_cpu(Row r) { return usage(r).user_cpu + usage(r).system_cpu; }

std::string average_cpu(Row r) {
  return format_padded_duration(std::chrono::floor<Seconds>(used_cpu(r) / std::max(totals(r).tasks, 1U)));
}

std::string peak_memory(Row r) { return format_kibibytes(usage(r).peak_memory_kib, r.context->sizes); }

// How a field sums up a step's tasks. Only sums are kept, and the largest process's memory.
enum class Summary : std::uint8_t { kAverage, kHighest, kLowest, kTotal };

// Absent where the tasks would have to be told apart.
std::optional<std::uint64_t> summed_up(Row r, Summary summary, std::optional<std::uint64_t> total) {
  const std::uint32_t tasks = totals(r).tasks;
  if (!total || tasks <= 1 || summary == Summary::kTotal) return total;
  return summary == Summary::kAverage ? std::optional(*total / tasks) : std::nullopt;
}

std::optional<std::uint64_t> memory_kib(Row r, Summary summary) {
  const Usage& used = r.step->usage;
  if (summary == Summary::kHighest) return used.peak_memory_kib;
  if (r.live_memory_kib) return summed_up(r, summary, r.live_memory_kib);
  if (totals(r).tasks <= 1) return used.peak_memory_kib;
  const bool whole_step = used.peak_total_memory_kib != 0 && allocation(r).size() == 1;
  return whole_step ? summed_up(r, summary, used.peak_total_memory_kib) : std::nullopt;
}

std::string average_memory(Row r) {
  const auto amount = memory_kib(r, Summary::kAverage);
  return amount ? format_kibibytes(*amount, r.context->sizes) : "";
}

template <std::uint64_t Usage::* Bytes>
std::string average_bytes(Row r) {
  const std::uint64_t bytes = *summed_up(r, Summary::kAverage, r.step->usage.*Bytes);
  const SizeStyle style = r.context->sizes;
  if (bytes == 0 || style.unconverted) return to_string(bytes);
  if (style.unit != 0) return format_kibibytes((bytes + 1023) / 1024, style);
  return fmt::format("{:.2f}M", static_cast<double>(bytes) / (1024 * 1024));
}

constexpr Text kBytesRead = average_bytes<&Usage::read_bytes>;
constexpr Text kBytesWritten = average_bytes<&Usage::written_bytes>;

std::string average_pages(Row r) { return to_string(*summed_up(r, Summary::kAverage, r.step->usage.major_faults)); }

std::string raw_energy(Row r) {
  const std::optional<std::uint64_t> joules = usage(r).gpu_joules;
  return joules ? to_string(*joules) : "";
}

// Joules go by thousands: "12.35K".
std::string energy(Row r) {
  const std::uint64_t joules = usage(r).gpu_joules.value_or(0);
  if (joules < 1000 || r.context->sizes.unconverted) return raw_energy(r);
  std::string_view units = "KMGTP";
  double amount = static_cast<double>(joules) / 1000;
  for (; amount >= 1000 && units.size() > 1; units.remove_prefix(1)) amount /= 1000;
  return fmt::format("{:.2f}{}", amount, units.front());
}

// "cpu=00:01:00,energy=900,fs/disk=4096,gres/gpumem=2G,gres/gpuutil=97,mem=80M,pages=0", less what is not known.
template <Summary How>
std::string usage_in(Row r) {
  const Usage& used = r.step->usage;
  std::vector<std::string> items;
  const auto add = [&](std::string_view name, std::optional<std::uint64_t> amount, auto spell) {
    if (amount) items.push_back(fmt::format("{}={}", name, spell(*amount)));
  };
  const auto time = [](std::uint64_t milliseconds) { return format_padded_duration(Seconds(milliseconds / 1000)); };
  const auto size = [&](std::uint64_t kibibytes) { return format_kibibytes(kibibytes, r.context->sizes); };
  add("cpu", summed_up(r, How, used_cpu(r).count()), time);
  add("energy", summed_up(r, How, used.gpu_joules), std::identity{});
  add("fs/disk", summed_up(r, How, used.read_bytes), std::identity{});
  if (used.peak_gpu_memory) add("gres/gpumem", summed_up(r, How, used.peak_gpu_memory->value * 1024), size);
  add("gres/gpuutil", summed_up(r, How, used.gpu_load_percent), std::identity{});
  add("mem", memory_kib(r, How), size);
  add("pages", summed_up(r, How, used.major_faults), std::identity{});
  return join(items, ",");
}

template <Summary How>
std::string usage_out(Row r) {
  const auto bytes = summed_up(r, How, r.step->usage.written_bytes);
  return bytes ? fmt::format("fs/disk={}", *bytes) : "";
}

// Each item of `Items` with `Value` in place of its amount: "cpu=n1,mem=n1".
template <Text Items, Text Value>
std::string for_each_item(Row r) {
  std::vector<std::string> items = split_list(Items(r));
  for (std::string& item : items) item = fmt::format("{}={}", cut(item, '=').first, Value(r));
  return join(items, ",");
}

std::string job_id(Row r) {
  if (r.step != nullptr) return step_id_text(r.job(), *r.step);
  return job_id_text(r.job(), sole_task(r.job(), r.context->asked_for));
}

std::string raw_job_id(Row r) {
  return r.step != nullptr ? fmt::format("{}.{}", r.job().id, step_name(r.step->id)) : fmt::format("{}", r.job().id);
}

std::string state(Row r) {
  if (r.step != nullptr) return std::string(name_of(step_state(r.job(), *r.step)));
  const JobState settled = state_in_history(r.job());
  if (settled == JobState::kCancelled && r.job().cancelled_by) {
    return fmt::format("CANCELLED by {}", *r.job().cancelled_by);
  }
  return std::string(name_of(settled));
}

std::string cpu_count(Row r) { return to_string(count_of(totals(r).cpus)); }
std::string node_list(Row r) { return or_else(hostlist_of(allocation(r)), "None assigned"); }
std::string allocated_tres(Row r) {
  return format_sorted_tres(totals_of(allocation(r)), r.step == nullptr, r.context->sizes, devices_held(allocation(r)));
}
std::string requested_tres(Row r) {
  return format_sorted_tres(requested(r), true, r.context->sizes, devices_asked(r.job()));
}
std::string requested_memory(Row r) { return format_size(requested(r).memory, r.context->sizes); }

std::string submit_time(Row r) {
  return format_timestamp(r.step != nullptr ? r.step->start_time : r.job().submit_time, "");
}

std::string eligible_time(Row r) {
  return format_timestamp(r.step != nullptr ? r.step->start_time : expected_eligible_time(r.job()), "Unknown");
}

bool awaits_limit(Row r) { return !r.spec().time_limit && !r.job().start_time; }
std::string time_limit(Row r) {
  return awaits_limit(r) ? "Partition_Limit" : format_padded_duration(r.job().time_limit);
}

std::string time_limit_minutes(Row r) {
  if (awaits_limit(r) || r.job().time_limit == kUnlimited) return time_limit(r);
  return to_string(std::chrono::ceil<std::chrono::minutes>(r.job().time_limit).count());
}

std::string reason(Row r) { return std::string(blocking_reason(*r.view)); }

// Slurm closes a job's record when it is told to stop, so only its steps show the signal.
bool was_stopped(Row r) {
  const JobState settled = r.job().settled_state();
  return settled == JobState::kCancelled || settled == JobState::kTimeout || settled == JobState::kRequeued ||
         settled == JobState::kResizing || settled == JobState::kPreempted;
}

std::string exit_code(Row r) {
  if (r.step != nullptr) return format_exit(r.step->exit);
  return format_exit(was_stopped(r) ? ExitStatus{} : r.job().exit);
}

std::string derived_exit(Row r) {
  const ExitStatus worst = r.job().worst_step_exit;
  return format_exit(was_stopped(r) && worst.signal != 0 ? ExitStatus{} : worst);
}

std::string gid(Row r) { return to_string(r.job().gid); }
std::string group(Row r) { return group_name(r.job().gid); }
std::string uid(Row r) { return to_string(r.job().uid); }
std::string user(Row r) { return user_name(r.job().uid); }
std::string comment(Row r) { return r.spec().comment.str(); }
std::string problem(Row r) { return r.job().problem.str(); }
std::string constraints(Row r) { return r.spec().resources->constraint; }
std::string flags(Row r) { return std::string(scheduling_flag(r.job())); }
std::string layout(Row r) { return std::string(distribution_text(*r.step)); }
std::string task_count(Row r) { return to_string(totals(r).tasks); }
std::string partition(Row r) { return partition_text(r.job()); }
std::string priority(Row r) { return to_string(r.job().priority()); }
std::string qos(Row r) { return std::string(qos_of(r.spec())); }
std::string submit_line(Row r) { return r.view->submit_line; }
std::string modules(Row r) { return r.view->modules; }
std::string work_dir(Row r) { return r.spec().work_dir; }

constexpr Text kNoData = always<"">;
constexpr Text kNoFrequency = always<"Unknown">;
constexpr Text kOnlyNode = of_single_task<node_list>;
constexpr Text kOnlyTask = of_single_task<always<"0">>;

constexpr auto kFields = std::to_array<HistoryField>({
    {"Account", 10, [](Row r) { return r.spec().account; }},
    {"AdminComment", 15, recorded<"admin-comment">},
    {"AllocCPUS", 10, cpu_count, kKept},
    {"AllocNodes", 10, [](Row r) { return to_string(allocation(r).size()); }},
    {"AllocTRES", 10, allocated_tres},
    {"AssocID", 7, always<"0">, kKept},
    {"AveCPU", 10, of_measured_step<average_cpu>},
    {"AveCPUFreq", 10, kNoData},
    {"AveDiskRead", 14, of_measured_step<kBytesRead>},
    {"AveDiskWrite", 14, of_measured_step<kBytesWritten>},
    {"AvePages", 10, of_measured_step<average_pages>},
    {"AveRSS", 10, of_measured_step<average_memory>},
    {"AveVMSize", 10, kNoData},
    {"BlockID", 16, kNoData},
    {"Cluster", 10, [](Row r) { return std::string(r.context->cluster); }},
    {"Comment", 14, of_job<comment>},
    {"Constraints", 19, of_job<constraints>},
    {"ConsumedEnergy", 14, energy},
    {"ConsumedEnergyRaw", 17, raw_energy},
    {"Container", 19, recorded<"container">},
    {"CPUTime", 10, duration<cpu_time>, kKept},
    {"CPUTimeRAW", 10, seconds<cpu_time>, kKept},
    {"DBIndex", -10, kNoData},
    {"DerivedExitCode", 15, of_job<derived_exit>},
    {"Elapsed", 10, duration<elapsed>, kKept},
    {"ElapsedRaw", 10, seconds<elapsed>, kKept},
    {"Eligible", 19, eligible_time, kCut},
    {"End", 19, [](Row r) { return format_timestamp(end_time(r), "Unknown"); }, kCut},
    {"ExitCode", 8, exit_code},
    {"Flags", 19, of_job<flags>},
    {"GID", 6, of_job<gid>, kKept},
    {"Group", 9, of_job<group>},
    {"JobID", -12, job_id},
    {"JobIDRaw", -12, raw_job_id},
    {"JobName", 10, [](Row r) { return r.step != nullptr ? r.step->spec.name : r.spec().name; }},
    {"Layout", 9, of_step<layout>},
    {"MaxDiskRead", 12, of_single_task<kBytesRead>},
    {"MaxDiskReadNode", 15, kOnlyNode},
    {"MaxDiskReadTask", 15, kOnlyTask},
    {"MaxDiskWrite", 12, of_single_task<kBytesWritten>},
    {"MaxDiskWriteNode", 16, kOnlyNode},
    {"MaxDiskWriteTask", 16, kOnlyTask},
    {"MaxPages", 8, of_single_task<average_pages>},
    {"MaxPagesNode", 12, kOnlyNode},
    {"MaxPagesTask", 14, kOnlyTask},
    {"MaxRSS", 10, of_measured_step<peak_memory>},
    {"MaxRSSNode", 10, kOnlyNode},
    {"MaxRSSTask", 10, kOnlyTask},
    {"MaxVMSize", 10, kNoData},
    {"MaxVMSizeNode", 14, kNoData},
    {"MaxVMSizeTask", 14, kNoData},
    {"McsLabel", 12, recorded<"mcs-label">},
    {"MinCPU", 10, of_single_task<average_cpu>},
    {"MinCPUNode", 10, kOnlyNode},
    {"MinCPUTask", 10, kOnlyTask},
    {"NCPUS", 10, cpu_count, kKept},
    {"NNodes", 8, [](Row r) { return to_string(totals(r).nodes); }},
    {"NodeList", 15, node_list},
    {"NTasks", 8, of_step<task_count>, kKept},
    {"Partition", 10, of_job<partition>},
    {"Priority", 10, of_job<priority>, kKept},
    {"QOS", 10, of_job<qos>},
    {"QOSRAW", 6, kNoData},
    {"Reason", 22, of_job<reason>},
    {"ReqCPUFreq", 10, kNoFrequency},
    {"ReqCPUFreqGov", 13, kNoFrequency},
    {"ReqCPUFreqMax", 13, kNoFrequency},
    {"ReqCPUFreqMin", 13, kNoFrequency},
    {"ReqCPUS", 8, [](Row r) { return to_string(count_of(requested(r).cpus)); }, kKept},
    {"ReqMem", 10, of_job<requested_memory>},
    {"ReqNodes", 8, [](Row r) { return to_string(requested(r).nodes); }},
    {"ReqTRES", 10, of_job<requested_tres>},
    {"Reservation", 20, recorded<"reservation">},
    {"ReservationId", 8, kNoData},
    {"Reserved", 10, of_job<duration<waited>>, kKept},
    {"ResvCPU", 10, of_job<duration<waited_cpu_time>>, kKept},
    {"ResvCPURAW", 10, of_job<seconds<waited_cpu_time>>, kKept},
    {"Start", 19, [](Row r) { return format_timestamp(start_time(r), "Unknown"); }, kCut},
    {"State", 10, state},
    {"Submit", 19, submit_time, kCut},
    {"SubmitLine", 20, of_job<submit_line>},
    {"Suspended", 10, duration<suspended>, kKept},
    {"SystemComment", 15, of_job<problem>},
    {"SystemCPU", 10, [](Row r) { return format_cpu(usage(r).system_cpu); }},
    {"Timelimit", 10, of_job<time_limit>},
    {"TimelimitRaw", 10, of_job<time_limit_minutes>},
    {"TotalCPU", 10, [](Row r) { return format_cpu(used_cpu(r)); }},
    {"TRESUsageInAve", 14, of_measured_step<usage_in<Summary::kAverage>>},
    {"TRESUsageInMax", 14, of_measured_step<usage_in<Summary::kHighest>>},
    {"TRESUsageInMaxNode", 18, of_single_task<for_each_item<usage_in<Summary::kTotal>, node_list>>},
    {"TRESUsageInMaxTask", 18, of_single_task<for_each_item<usage_in<Summary::kTotal>, always<"0">>>},
    {"TRESUsageInMin", 14, of_measured_step<usage_in<Summary::kLowest>>},
    {"TRESUsageInMinNode", 18, of_single_task<for_each_item<usage_in<Summary::kTotal>, node_list>>},
    {"TRESUsageInMinTask", 18, of_single_task<for_each_item<usage_in<Summary::kTotal>, always<"0">>>},
    {"TRESUsageInTot", 14, of_measured_step<usage_in<Summary::kTotal>>},
    {"TRESUsageOutAve", 15, of_measured_step<usage_out<Summary::kAverage>>},
    {"TRESUsageOutMax", 15, of_measured_step<usage_out<Summary::kHighest>>},
    {"TRESUsageOutMaxNode", 19, of_single_task<for_each_item<usage_out<Summary::kTotal>, node_list>>},
    {"TRESUsageOutMaxTask", 19, of_single_task<for_each_item<usage_out<Summary::kTotal>, always<"0">>>},
    {"TRESUsageOutMin", 15, of_measured_step<usage_out<Summary::kLowest>>},
    {"TRESUsageOutMinNode", 19, of_single_task<for_each_item<usage_out<Summary::kTotal>, node_list>>},
    {"TRESUsageOutMinTask", 19, of_single_task<for_each_item<usage_out<Summary::kTotal>, always<"0">>>},
    {"TRESUsageOutTot", 15, of_measured_step<usage_out<Summary::kTotal>>},
    {"UID", 6, of_job<uid>, kKept},
    {"User", 9, of_job<user>},
    {"UserCPU", 10, [](Row r) { return format_cpu(usage(r).user_cpu); }},
    {"WCKey", 10, recorded<"wckey">},
    {"WCKeyID", 10, of_job<always<"0">>, kKept},
    {"WorkDir", 20, of_job<work_dir>},
    {.name = "Modules", .width = 40, .text = of_job<modules>, .only_by_name = true},
});

// sstat has sacct's fields of usage, and a few of its own.
std::vector<HistoryField> make_status_fields() {
  constexpr auto kStarts = std::to_array<std::string_view>({"Ave", "Consumed", "Max", "Min", "NTasks", "TRESUsage"});
  std::vector<HistoryField> fields{
      {"JobID", -12, raw_job_id},         {"Nodelist", 20, node_list},         {"Pids", 20, kNoData},
      {"ReqCPUFreq", 10, kNoFrequency},   {"ReqCPUFreqMin", 13, kNoFrequency}, {"ReqCPUFreqMax", 13, kNoFrequency},
      {"ReqCPUFreqGov", 13, kNoFrequency}};
  std::ranges::copy_if(kFields, std::back_inserter(fields), [&](const HistoryField& field) {
    return std::ranges::any_of(kStarts, [&](std::string_view start) { return field.name.starts_with(start); });
  });
  std::ranges::stable_sort(fields, {}, [](const HistoryField& field) { return to_lower(field.name.substr(0, 2)); });
  return fields;
}

}  // namespace

std::span<const HistoryField> status_fields() {
  static const std::vector<HistoryField> fields = make_status_fields();
  return fields;
}

std::span<const HistoryField> history_fields() { return kFields; }

}  // namespace muster::cli
