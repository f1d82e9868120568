#include "model/job_edit.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "base/limits.h"
#include "base/text.h"
#include "model/mail_request.h"
#include "model/option_values.h"

namespace muster {
namespace {

struct Edit {
  EditableJob& job;
  std::string_view value;
  TimePoint now;

  [[nodiscard]] JobSpec& spec() const { return job.spec; }
  [[nodiscard]] Resources& resources() const { return job.spec.resources.edit(); }
};

Result<std::uint32_t> parse_count(std::string_view text) {
  if (const auto count = parse_unsigned(text, limits::kCount)) return static_cast<std::uint32_t>(*count);
  return fail(Errc::kBadValue, fmt::format("{} is not a count", in_quotes(text)),
              fmt::format("write a whole number up to {}", limits::kCount));
}

template <class Target, class Value>
Result<> assign(Target& target, Result<Value> value) {
  MUSTER_ASSIGN(target, std::move(value));
  return {};
}

Result<> set_text(auto& target, std::string_view value) {
  target = value;
  return {};
}

Result<> record(const Edit& edit, std::string_view option) {
  edit.spec().record(option, edit.value);
  return {};
}

// "+10" and "-10" are relative to the present limit.
Result<> set_time_limit(const Edit& edit) {
  const bool relative = edit.value.starts_with('+') || (edit.value.starts_with('-') && edit.value != "-1");
  if (!relative) return assign(edit.spec().time_limit, parse_time_limit(edit.value));
  MUSTER_ASSIGN(const Seconds span, parse_duration(edit.value.substr(1)));
  const Seconds step = std::chrono::ceil<std::chrono::minutes>(span);
  const Seconds old = edit.job.time_limit;
  if (old == kUnlimited || span == kUnlimited || (edit.value.starts_with('-') && step >= old)) {
    return fail(Errc::kBadValue,
                fmt::format("a limit of {} cannot change by {}", format_duration(old), in_quotes(edit.value)),
                "give the new limit itself");
  }
  edit.spec().time_limit = edit.value.starts_with('+') ? old + step : old - step;
  return {};
}

Result<> set_node_range(const Edit& edit) {
  MUSTER_ASSIGN(const NodeRange range, parse_node_range(edit.value));
  edit.resources().min_nodes = range.min;
  edit.resources().max_nodes = range.max;
  return {};
}

// Slurm keeps a total beside the tasks; here it becomes what each node must have.
Result<> set_cpu_total(const Edit& edit) {
  MUSTER_ASSIGN(const std::uint32_t total, parse_count(cut(edit.value, '-').first));
  const std::uint32_t nodes = std::max(edit.resources().min_nodes, 1U);
  edit.resources().min_cpus_per_node = (total + nodes - 1) / nodes;
  return {};
}

Result<> set_memory(const Edit& edit, MemoryScope scope) {
  edit.resources().memory.scope = scope;
  return assign(edit.resources().memory.amount, parse_memory(edit.value));
}

// The "4" of "gres/gpu:4", "gpu=4" or "4".
Result<std::string_view> amount_for_each_gpu(const Edit& edit) {
  const std::size_t gap = edit.value.find_last_of(":=");
  if (gap == std::string_view::npos) return edit.value;
  if (all_among(edit.value.substr(0, gap), "gpu,gres/gpu,gres:gpu")) return edit.value.substr(gap + 1);
  return fail(Errc::kBadValue, fmt::format("{} is not an amount for each GPU", in_quotes(edit.value)),
              "write gres/gpu:AMOUNT");
}

Result<> set_cpus_per_gpu(const Edit& edit) {
  MUSTER_ASSIGN(const std::string_view amount, amount_for_each_gpu(edit));
  if (!edit.resources().devices.empty()) edit.resources().cpus_per_task = 0;
  return assign(edit.resources().cpus_per_gpu, parse_count(amount));
}

Result<> set_memory_per_gpu(const Edit& edit) {
  MUSTER_ASSIGN(const std::string_view amount, amount_for_each_gpu(edit));
  return set_memory({.job = edit.job, .value = amount}, MemoryScope::kPerGpu);
}

// Muster never gives two jobs one CPU, so this only says whether others may use the rest of its hosts.
Result<> set_host_sharing(const Edit& edit) {
  MUSTER_ASSIGN(const bool shares, parse_switch(all_among(edit.value, "ok") ? "yes" : edit.value));
  edit.resources().exclusive = !shares;
  return {};
}

Result<> set_mail_types(const Edit& edit) {
  MUSTER_ASSIGN(const std::string types, parse_mail_types(edit.value));
  edit.spec().record("mail-type", types);
  return {};
}

Result<> set_mail_user(const Edit& edit) {
  edit.spec().record("mail-user", edit.value);
  const MailUsers users = mail_users_of(edit.spec());
  if (users.passed_over.empty()) return {};
  return fail(Errc::kBadValue, fmt::format("no mail can go to {}", in_quotes(users.passed_over.front())),
              fmt::format("give up to {} bare addresses, with commas between", MailUsers::kMost));
}

void replace_devices(const Edit& edit, DeviceScope scope, std::vector<DeviceRequest> requests) {
  std::vector<DeviceRequest>& devices = edit.resources().devices;
  std::erase_if(devices, [&](const DeviceRequest& request) { return request.scope == scope; });
  for (DeviceRequest& request : requests) {
    request.scope = scope;
    if (request.count > 0) devices.push_back(std::move(request));
  }
  edit.spec().declines_gpus = devices.empty();
}

// "gres/gpu:a100:2", as scontrol shows it; "gpu=2" will do too, and so will what --gpus takes.
Result<> set_devices(const Edit& edit, DeviceScope scope) {
  std::string text(edit.value);
  std::ranges::replace(text, '=', ':');
  const bool names_kind = text.empty() || text.starts_with("gres") || all_among(cut(text, ':').first, "gpu,shard,none");
  const bool is_gres = scope == DeviceScope::kPerNode ? !parse_unsigned(text) : names_kind;
  MUSTER_ASSIGN(std::vector<DeviceRequest> requests, is_gres ? parse_gres(text) : parse_gpus(text, scope));
  replace_devices(edit, scope, std::move(requests));
  // Or SLURM_GPUS_PER_NODE would still give the old count.
  if (scope == DeviceScope::kPerNode) edit.spec().record("gpus-per-node", "");
  return {};
}

Result<> set_gres(const Edit& edit) { return set_devices(edit, DeviceScope::kPerNode); }

Result<> set_partitions(const Edit& edit) {
  edit.resources().partitions = split_list(edit.value);
  return {};
}

Result<> set_begin(const Edit& e) { return assign(e.spec().begin, parse_date_time(e.value, e.now, Tense::kFuture)); }

struct Key {
  std::string_view name;
  Result<> (*apply)(const Edit&);
  bool only_recorded{};
};

constexpr auto kKeys = std::to_array<Key>({
    {"Account", [](const Edit& e) { return set_text(e.spec().account, e.value); }},
    {"ArrayTaskThrottle", [](const Edit& e) { return assign(e.job.array_throttle, parse_count(e.value)); }},
    {"Comment", [](const Edit& e) { return set_text(e.spec().comment, e.value); }},
    {"CPUsPerTask", [](const Edit& e) { return assign(e.resources().cpus_per_task, parse_count(e.value)); }},
    {"CpusPerTres", set_cpus_per_gpu},
    {"Deadline",
     [](const Edit& e) { return assign(e.spec().deadline, parse_date_time(e.value, e.now, Tense::kFuture)); }},
    {"Dependency", [](const Edit& e) { return assign(e.job.dependencies, parse_dependencies(e.value)); }},
    {"EligibleTime", set_begin},
    {"ExcNodeList", [](const Edit& e) { return set_text(e.resources().excluded_hosts, e.value); }},
    {"Features", [](const Edit& e) { return set_text(e.resources().constraint, e.value); }},
    {"Gres", set_gres},
    {"JobName", [](const Edit& e) { return set_text(e.spec().name, e.value); }},
    {"Licenses", [](const Edit& e) { return record(e, "licenses"); }, true},
    {"MailType", set_mail_types},
    {"MailUser", set_mail_user},
    {"MemPerTres", set_memory_per_gpu},
    {"MinCPUsNode", [](const Edit& e) { return assign(e.resources().min_cpus_per_node, parse_count(e.value)); }},
    {"MinMemoryCPU", [](const Edit& e) { return set_memory(e, MemoryScope::kPerCpu); }},
    {"MinMemoryNode", [](const Edit& e) { return set_memory(e, MemoryScope::kPerNode); }},
    {"Name", [](const Edit& e) { return set_text(e.spec().name, e.value); }},
    {"Nice", [](const Edit& e) { return assign(e.spec().nice, parse_nice(e.value)); }},
    {"NodeList", [](const Edit& e) { return set_text(e.resources().required_hosts, e.value); }},
    {"NumCPUs", set_cpu_total},
    {"NumNodes", set_node_range},
    {"NumTasks", [](const Edit& e) { return assign(e.resources().tasks, parse_count(e.value)); }},
    {"OverSubscribe", set_host_sharing},
    {"Partition", set_partitions},
    {"Priority", [](const Edit& e) { return assign(e.spec().priority, parse_priority(e.value)); }},
    {"QOS", [](const Edit& e) { return record(e, "qos"); }},
    {"ReqNodeList", [](const Edit& e) { return set_text(e.resources().required_hosts, e.value); }},
    {"Requeue", [](const Edit& e) { return assign(e.spec().requeue, parse_switch(e.value)); }},
    {"ReservationName", [](const Edit& e) { return record(e, "reservation"); }},
    {"StartTime", set_begin},
    {"StdErr", [](const Edit& e) { return set_text(e.spec().streams.error, e.value); }},
    {"StdIn", [](const Edit& e) { return set_text(e.spec().streams.input, e.value); }},
    {"StdOut", [](const Edit& e) { return set_text(e.spec().streams.output, e.value); }},
    {"TasksPerNode", [](const Edit& e) { return assign(e.resources().tasks_per_node, parse_count(e.value)); }},
    {"TimeLimit", set_time_limit},
    {"TimeMin", [](const Edit& e) { return assign(e.spec().time_min, parse_time_limit(e.value)); }},
    {"TresPerNode", set_gres},
    {"TresPerJob", [](const Edit& e) { return set_devices(e, DeviceScope::kPerJob); }},  // "Tres" is the one above.
    {"TresPerTask", [](const Edit& e) { return set_devices(e, DeviceScope::kPerTask); }},
    {"WCKey", [](const Edit& e) { return record(e, "wckey"); }},
    {"WorkDir", [](const Edit& e) { return set_text(e.spec().work_dir, e.value); }},
});

// A key may be shortened; the first that it is the start of wins.
Result<const Key*> find_key(const JobEdit& edit) {
  const auto* const key = std::ranges::find_if(kKeys, [&](const Key& candidate) {
    return edit.key.size() >= 3 && equals_ignoring_case(candidate.name.substr(0, edit.key.size()), edit.key);
  });
  if (key != kKeys.end()) return key;
  std::vector<std::string> names;
  names.reserve(kKeys.size());
  for (const Key& known : kKeys) names.emplace_back(known.name);
  return fail(Errc::kBadValue, fmt::format("Update of this parameter is not supported: {}", in_quotes(edit.key)),
              fmt::format("a job's keys are {}", join(names, ", ")));
}

}  // namespace

bool sets_dependencies(const JobEdit& edit) {
  const Result<const Key*> key = find_key(edit);
  return key && (*key)->name == "Dependency";
}

bool is_only_recorded(const JobEdit& edit) {
  const Result<const Key*> key = find_key(edit);
  return key && (*key)->only_recorded;
}

Result<> apply_edits(EditableJob& job, std::span<const JobEdit> edits, TimePoint now) {
  for (const JobEdit& edit : edits) {
    MUSTER_ASSIGN(const Key* key, find_key(edit));
    if (auto applied = key->apply({.job = job, .value = edit.value, .now = now}); !applied) {
      return fail_within(fmt::format("Invalid {} value", key->name), std::move(applied).error());
    }
  }
  return {};
}

}  // namespace muster
