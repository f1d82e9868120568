#include "cluster/workspaces.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/in_words.h"
#include "base/text.h"
#include "cluster/submit.h"
#include "model/workspace_rules.h"

namespace muster::cluster {
namespace {

const WorkspaceRules& workspace_rules(const Core& core) {
  static const WorkspaceRules none;
  return core.config().workspaces ? *core.config().workspaces : none;
}

Result<> check_other_workspaces(const Core& core, Uid owner, const std::string& name) {
  std::vector<std::string> names;
  for (const JobId id : core.relations().records_of(owner, Relations::Which::kUnfinished)) {
    const Job& job = core.job(id);
    if (!job.spec->is_workspace || has_ended(job.settled_state())) continue;
    if (equals_ignoring_case(job.spec->name, name)) {
      return fail(Errc::kWrongState, fmt::format("your workspace {} is job {}", in_quotes(name), id),
                  "`muster dev` rejoins it");
    }
    names.push_back(job.spec->name);
  }
  const std::optional<std::uint32_t> most = workspace_rules(core).max_per_user;
  if (!most || names.size() < *most) return {};
  std::ranges::sort(names);
  return fail(Errc::kTooLarge, fmt::format("a user may have {} here", counted(*most, "workspace")),
              names.empty() ? "submit a job with sbatch, and enter it with `muster ssh`"
                            : fmt::format("you have {}; end one with `muster dev --stop NAME`", some_of(names)));
}

void add_workspace_sizes(const WorkspaceRules& rules, JobSpec& spec) {
  Resources& resources = spec.resources.edit();
  if (resources.partitions.empty() && !rules.partition.empty()) resources.partitions = {rules.partition};
  if (resources.cpus_per_task == 0 && resources.cpus_per_gpu == 0) resources.cpus_per_task = rules.cpus;
  if (resources.memory.scope == MemoryScope::kDefault && rules.memory)
    resources.memory = {.scope = MemoryScope::kPerNode, .amount = *rules.memory};
  if (resources.devices.empty() && !spec.declines_gpus && rules.gpus > 0)
    resources.devices.push_back({.kind = std::string(kGpu), .count = rules.gpus});
  spec.declines_gpus = resources.devices.empty();
  if (resources.min_nodes == 0) resources.min_nodes = resources.max_nodes = 1;
}

std::unexpected<Error> over_workspace_cap(std::string_view most, std::string_view asked, std::string_view option) {
  return fail(Errc::kNeverFits, fmt::format("a workspace may have {} here, and this one would have {}", most, asked),
              fmt::format("lower {}, or submit a job with sbatch and enter it with `muster ssh`", option));
}

Result<> check_workspace_size(const WorkspaceRules& rules, const Job& job) {
  const Resources& resources = job.spec->resources;
  // With these, a job gets more than it is counted as asking for.
  if (resources.exclusive || resources.elasticity || job.array ||
      std::max(job.requested.nodes, resources.max_nodes) > 1 ||
      (resources.memory.scope == MemoryScope::kPerNode && resources.memory.amount == Mebibytes{})) {
    return fail(Errc::kBadValue, "a workspace is a stated part of one host",
                "submit a job with sbatch, and enter it with `muster ssh`");
  }
  const Totals& size = job.requested;
  if (rules.max_cpus && size.cpus > whole(*rules.max_cpus))
    return over_workspace_cap(counted(*rules.max_cpus, "CPU"), std::to_string(count_of(size.cpus)), "--cpus");
  if (rules.max_memory && size.memory > *rules.max_memory)
    return over_workspace_cap(format_memory(*rules.max_memory) + " of memory", format_memory(size.memory), "--mem");
  if (rules.max_gpus && size.gpus > *rules.max_gpus)
    return over_workspace_cap(counted(*rules.max_gpus, "GPU"), std::to_string(size.gpus), "--gpus");
  return {};
}

}  // namespace

Result<> open_workspace(const Core& core, Uid owner, JobSpec& spec) {
  if (!spec.is_workspace) return {};
  MUSTER_TRY(check_other_workspaces(core, owner, spec.name));
  add_workspace_sizes(workspace_rules(core), spec);
  return {};
}

void add_workspace_time(const Core& core, JobSpec& spec) {
  const std::optional<Seconds> usual = workspace_rules(core).time;
  if (!spec.is_workspace || spec.time_limit || !usual) return;
  const Partition* partition = core.inventory().find_partition(spec.resources->partitions.front());
  spec.time_limit = std::min(*usual, partition != nullptr ? partition->config.max_time : kUnlimited);
  spec.defaulted.time_limit = true;
}

Result<> cap_workspace(const Core& core, const Job& job, JobSpec& spec) {
  if (!spec.is_workspace) return {};
  const WorkspaceRules& rules = workspace_rules(core);
  MUSTER_TRY(check_workspace_size(rules, job));
  const bool for_gpus = !spec.resources->devices.empty() && rules.max_gpu_time < rules.max_time;
  const Seconds longest = for_gpus ? rules.max_gpu_time : rules.max_time;
  if (expected_time_limit(core, spec) <= longest) return {};
  if (spec.time_limit && !spec.defaulted.time_limit) {
    return fail(Errc::kNeverFits,
                fmt::format("a workspace may {} for {} here", for_gpus ? "hold GPUs" : "last", in_words(longest)),
                for_gpus ? "lower --time, or do without GPUs" : "lower --time");
  }
  spec.time_limit = longest;
  spec.defaulted.time_limit = true;
  return {};
}

}  // namespace muster::cluster
