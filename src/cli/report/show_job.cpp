#include <algorithm>

#include <fmt/core.h>

#include "base/hostlist.h"
#include "base/system.h"
#include "base/text.h"
#include "cli/report/job_values.h"
#include "cli/report/record.h"
#include "cli/report/show_records.h"
#include "cli/report/spelling.h"
#include "model/elastic.h"
#include "model/file_pattern.h"

namespace muster::cli {
namespace {

std::string as_one_word(std::string text) {
  std::ranges::replace(text, ' ', '_');
  return text;
}

void add_identity(Record& record, const Job& job, std::optional<std::uint32_t> task) {
  const JobSpec& spec = *job.spec;
  const Pair id{"JobId", std::to_underlying(job.id)};
  const Pair name{"JobName", spec.name};
  const Pair array{"ArrayJobId", std::to_underlying(job.submission())};
  const Pair tasks{"ArrayTaskId", task_id_text(job, task)};
  if (!job.array) {
    record.line({id, name});
  } else if (job.array->throttle == 0) {
    record.line({id, array, tasks, name});
  } else {
    record.line({id, array, tasks, {"ArrayTaskThrottle", job.array->throttle}, name});
  }
  record.line({{"UserId", fmt::format("{}({})", user_name(job.uid), job.uid)},
               {"GroupId", fmt::format("{}({})", group_name(job.gid), job.gid)},
               {"MCS_label", recorded_or(spec, "mcs-label", "N/A")}});
  const Pair priority{"Priority", job.priority()};
  const Pair nice{"Nice", spec.nice};
  const Pair account{"Account", or_null(spec.account)};
  const Pair qos{"QOS", qos_of(spec)};
  if (const std::string_view key = spec.recorded_value("wckey"); !key.empty()) {
    record.line({priority, nice, account, qos, {"WCKey", key}});
  } else {
    record.line({priority, nice, account, qos});
  }
}

void add_state(Record& record, const JobView& view, bool details) {
  const Job& job = view.job;
  record.line({{"JobState", name_of(job.state)},
               {"Reason", as_one_word(reason_text(view))},
               {"Dependency", or_null(format_dependencies(job.dependencies))}});
  record.line({{"Requeue", job.spec->requeue},
               {"Restarts", job.attempt},
               {"BatchFlag", job.spec->kind == JobKind::kBatch},
               {"Reboot", recorded_flag(*job.spec, "reboot")},
               {"ExitCode", format_exit(job.exit)}});
  if (details) record.line({{"DerivedExitCode", format_exit(job.worst_step_exit)}});
}

void add_times(Record& record, const JobView& view, TimePoint now) {
  const Job& job = view.job;
  const JobSpec& spec = *job.spec;
  const std::string eligible = format_timestamp(expected_eligible_time(job), "Unknown");
  record.line({{"RunTime", format_padded_duration(job.elapsed(now))},
               {"TimeLimit", format_padded_duration(job.time_limit)},
               {"TimeMin", spec.time_min ? format_padded_duration(*spec.time_min) : "N/A"}});
  record.line({{"SubmitTime", format_timestamp(job.submit_time, "")}, {"EligibleTime", eligible}});
  record.line({{"AccrueTime", eligible}});
  record.line({{"StartTime", format_timestamp(expected_start(view, now), "Unknown")},
               {"EndTime", format_timestamp(expected_end(view, now), "Unknown")},
               {"Deadline", format_timestamp(spec.deadline, "N/A")}});
  if (job.eviction) {
    record.line({{"PreemptEligibleTime", format_timestamp(job.start_time, "")},
                 {"PreemptTime", format_timestamp(preempt_time(job), "")}});
  }
  record.line({{"SuspendTime", format_timestamp(job.suspended_since, "None")},
               {"SecsPreSuspend", job.suspended_since ? job.elapsed(now).count() : 0},
               {"LastSchedEval", "Unknown"},
               {"Scheduler", "Main"}});
}

void add_placement(Record& record, const JobView& view) {
  const Job& job = view.job;
  const JobSpec& spec = *job.spec;
  record.line({{"Partition", partition_text(job)}, {"AllocNode:Sid", spec.submit_host + ":0"}});
  record.line({{"ReqNodeList", or_null(spec.resources->required_hosts)},
               {"ExcNodeList", or_null(spec.resources->excluded_hosts)}});
  if (const std::string expected = expected_hosts(view); !expected.empty()) {
    record.line({{"NodeList", ""}, {"SchedNodeList", expected}});
  } else {
    record.line({{"NodeList", hostlist_of(occupied_hosts(job))}});
  }
  if (!job.allocation.empty()) record.line({{"BatchHost", job.allocation.front().host}});
}

// While it waits, a range if it gave --nodes.
std::string node_count(const Job& job, Milli most_host_cpus) {
  if (job.state != JobState::kPending) return std::to_string(job_totals(job).nodes);
  const std::uint32_t estimate = estimated_nodes(job, most_host_cpus);
  const std::uint32_t most = job.spec->resources->max_nodes;
  return most == 0 ? std::to_string(estimate) : fmt::format("{}-{}", std::min(estimate, most), most);
}

void add_counts(Record& record, const Job& job, Milli most_host_cpus) {
  const JobSpec& spec = *job.spec;
  const Resources& asked = spec.resources;
  const Totals totals = job_totals(job);
  const auto or_any = [&](std::string_view option) { return recorded_or(spec, option, "*"); };
  record.line({{"NumNodes", node_count(job, most_host_cpus)},
               {"NumCPUs", count_of(totals.cpus)},
               {"NumTasks", totals.tasks},
               {"CPUs/Task", cpus_per_task(asked)},
               {"ReqB:S:C:T", fmt::format("0:0:{}:{}", or_any("cores-per-socket"), or_any("threads-per-core"))}});
  record.line({{"TRES", job_tres(job)}});
  record.line({{"Socks/Node", or_any("sockets-per-node")},
               {"NtasksPerN:B:S:C", fmt::format("{}:0:{}:{}", asked.tasks_per_node, or_any("ntasks-per-socket"),
                                                or_any("ntasks-per-core"))},
               {"CoreSpec", or_any("core-spec")}});
}

void add_shares(Record& record, const Allocation& allocation) {
  const auto listed = [](std::span<const HostShare> shares) {
    std::vector<ListedDevice> devices;
    for (const HostShare& share : shares) {
      for (const DeviceShare& device : share.devices) devices.push_back({device.kind, device.type, device.index});
    }
    return devices;
  };
  record.line({{"JOB_GRES", or_null(format_devices(listed(allocation), false))}});
  for (const HostShare& share : allocation) {
    record.line({{"Nodes", share.host},
                 {"CPU_IDs", "N/A"},
                 {"Mem", share.memory.value},
                 {"GRES", format_devices(listed({&share, 1}), true)}},
                2);
  }
}

void add_needs(Record& record, const Job& job) {
  const JobSpec& spec = *job.spec;
  const MemoryRequest memory = memory_request(job);
  record.line({{"MinCPUsNode", min_cpus_per_node(spec.resources)},
               {memory.scope == MemoryScope::kPerCpu ? "MinMemoryCPU" : "MinMemoryNode", format_memory(memory.amount)},
               {"MinTmpDiskNode", format_memory(min_disk(spec))}});
  record.line(
      {{"Features", or_null(spec.resources->constraint)}, {"DelayBoot", format_padded_duration(boot_delay(spec))}});
  if (const auto& elasticity = spec.resources->elasticity)
    record.line(
        {{"ElasticGPUs", format_elastic_range(spec.resources)}, {"ElasticInterval", elasticity->interval.count()}});
  record.line_if_set("Prefer", spec.recorded_value("prefer"));
  record.line_if_set("Reservation", spec.recorded_value("reservation"));
  record.line({{"OverSubscribe", oversubscribe_text(spec)},
               {"Contiguous", recorded_flag(spec, "contiguous")},
               {"Licenses", or_null(spec.recorded_value("licenses"))},
               {"Network", or_null(spec.recorded_value("network"))}});
}

void add_files(Record& record, const Job& job) {
  const JobSpec& spec = *job.spec;
  record.line({{"Command", or_null(spec.command)}}).line({{"WorkDir", spec.work_dir}});
  record.line_if_set("AdminComment", spec.recorded_value("admin-comment")).line_if_set("Comment", spec.comment);
  record.line_if_set("SystemComment", job.problem);
  if (spec.kind != JobKind::kBatch) return;
  const StreamPaths paths = batch_stream_paths(job, user_name(job.uid));
  record.line({{"StdErr", paths.error}}).line({{"StdIn", paths.input}}).line({{"StdOut", paths.output}});
}

void add_device_requests(Record& record, const Resources& asked, std::string_view total_key) {
  record.line_if_set("CpusPerTres", cpus_per_tres(asked))
      .line_if_set("MemPerTres", memory_per_tres(asked))
      .line_if_set(total_key, format_device_requests(asked.devices, DeviceScope::kPerJob))
      .line_if_set("TresPerNode", format_device_requests(asked.devices, DeviceScope::kPerNode))
      .line_if_set("TresPerTask", format_device_requests(asked.devices, DeviceScope::kPerTask));
}

// In Slurm's order, with ALL spelled out.
std::string mail_events(std::string_view given) {
  constexpr std::string_view kOfAll = "INVALID_DEPEND,BEGIN,END,FAIL,REQUEUE,STAGE_OUT";
  constexpr std::string_view kOthers = "ARRAY_TASKS,TIME_LIMIT,TIME_LIMIT_90,TIME_LIMIT_80,TIME_LIMIT_50";
  const std::vector<std::string> asked = split_list(to_upper(given));
  const auto is_asked = [&](std::string_view event) { return std::ranges::count(asked, event) > 0; };
  std::vector<std::string> events;
  for (const std::string_view event : split(kOfAll, ',')) {
    if (is_asked(event) || is_asked("ALL")) events.emplace_back(event);
  }
  for (const std::string_view event : split(kOthers, ',')) {
    if (is_asked(event)) events.emplace_back(event);
  }
  return join(events, ",");
}

void add_extras(Record& record, const Job& job) {
  const JobSpec& spec = *job.spec;
  record.line({{"Power", spec.recorded_value("power")}});
  add_device_requests(record, spec.resources, "TresPerJob");
  record.line_if_set("TresPerSocket", tres_per_socket(spec))
      .line_if_set("TresBind", gpu_setting(spec, "gpu-bind"))
      .line_if_set("TresFreq", gpu_setting(spec, "gpu-freq"))
      .line_if_set("Container", spec.recorded_value("container"));
  const std::string events = mail_events(spec.recorded_value("mail-type"));
  if (!events.empty() || !spec.recorded_value("mail-user").empty()) {
    record.line(
        {{"MailUser", recorded_or(spec, "mail-user", user_name(job.uid))}, {"MailType", or_else(events, "NONE")}});
  }
}

}  // namespace

std::string show_job(const JobRow& row, ShowOptions options) {
  const Job& job = row.job();
  Record record(options.one_line);
  add_identity(record, job, row.task);
  add_state(record, *row.view, options.details);
  add_times(record, *row.view, row.context->now);
  add_placement(record, *row.view);
  add_counts(record, job, row.context->most_host_cpus);
  if (options.details && !job.allocation.empty()) add_shares(record, job.allocation);
  add_needs(record, job);
  add_files(record, job);
  add_extras(record, job);
  return record.line({}).text();
}

std::string show_step(const Job& job, const Step& step, ShowOptions options) {
  const Totals totals = totals_of(step.allocation);
  Record record(options.one_line);
  record.line({{"StepId", step_id_text(job, step)},
               {"UserId", job.uid},
               {"StartTime", format_timestamp(step.start_time, "")},
               {"TimeLimit", format_padded_duration(step.spec.time_limit.value_or(kUnlimited))}});
  record.line({{"State", name_of(step_state(job, step))},
               {"Partition", job.partition},
               {"NodeList", hostlist_of(step.allocation)}});
  record.line({{"Nodes", totals.nodes},
               {"CPUs", count_of(totals.cpus)},
               {"Tasks", totals.tasks},
               {"Name", step.spec.name},
               {"Network", "(null)"}});
  record.line({{"TRES", or_null(format_sorted_tres(totals, false, {}, devices_held(step.allocation)))}})
      .line({{"ResvPorts", "(null)"}});
  record.line({{"CPUFreqReq", "Default"}, {"Dist", distribution_text(step)}}).line({{"SrunHost:Pid", "(null):0"}});
  add_device_requests(record, step.spec.resources, "TresPerStep");
  return record.text();
}

}  // namespace muster::cli
