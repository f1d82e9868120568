#include "cli/submit/host_options.h"

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "base/files.h"
#include "base/hostlist.h"
#include "base/in_words.h"
#include "base/system.h"
#include "cli/common/host_file.h"

namespace muster::cli {
namespace {

Result<> resolve_hosts(std::string& hosts, std::string_view option) {
  if (hosts.empty()) return {};
  Result<std::vector<std::string>> names = read_hosts(hosts);
  if (!names) return fail_within(fmt::format("Invalid --{} specification", option), names.error());
  std::ranges::sort(*names, host_name_less);
  hosts = compress_hostlist(*names);
  return {};
}

// A job hands its list to the steps that can follow it.
void inherit_task_hosts(JobOptions& options) {
  Resources& resources = options.resources();
  const std::string listed(options.job ? environment_value("SLURM_ARBITRARY_NODELIST").value_or("") : "");
  const std::size_t most_tasks = expand_hostlist(listed).value_or(std::vector<std::string>()).size();
  const bool has_own_shape = !resources.required_hosts.empty() || !resources.excluded_hosts.empty() ||
                             (options.chosen("ntasks") && resources.tasks > most_tasks) || options.chosen("nodes") ||
                             options.chosen("ntasks-per-node") || options.relative;
  if (options.inherited("distribution") && has_own_shape) {
    options.spec().layout.distribution = Distribution::kDefault;
  } else if (resources.required_hosts.empty()) {
    resources.required_hosts = listed;
  }
}

Result<> list_task_hosts(JobOptions& options) {
  constexpr std::string_view kRemedy = "name each task's host in turn, as in --nodelist=n1,n2,n1, or in SLURM_HOSTFILE";
  Resources& resources = options.resources();
  Result<std::vector<std::string>> names = read_task_hosts(resources.required_hosts);
  if (!names) return fail_within("Invalid list of hosts for the arbitrary distribution", names.error());
  const std::size_t tasks = options.chosen("ntasks") ? resources.tasks : names->size();
  if (names->empty() || tasks > names->size()) {
    return fail(Errc::kBadValue,
                fmt::format("the arbitrary distribution needs a host for each task, and has {}",
                            counted(names->size(), "host")),
                std::string(kRemedy));
  }
  names->resize(tasks);
  const auto nodes = static_cast<std::uint32_t>(std::set(names->begin(), names->end()).size());
  if (options.chosen("nodes") && (nodes < resources.min_nodes || nodes > resources.max_nodes)) {
    return fail(Errc::kBadValue,
                fmt::format("the arbitrary distribution lists {}, and --nodes differs", counted(nodes, "node")),
                "leave out --nodes");
  }
  if (options.chosen("ntasks-per-node"))
    options.remarks.emplace_back("warning: --ntasks-per-node has no effect with the arbitrary distribution");
  resources.required_hosts = resources.task_hosts = compress_hostlist(*names);
  resources.tasks = static_cast<std::uint32_t>(tasks);
  resources.tasks_per_node = 0;
  resources.min_nodes = resources.max_nodes = nodes;
  // From here on they count as chosen, and not as the enclosing job's.
  options.sources["ntasks"] = options.sources["nodes"] = Source::kCommandLine;
  options.sources.erase("ntasks-per-node");
  return {};
}

// The file only names the hosts if the options say how to fill them.
Result<> follow_host_file(JobOptions& options, std::string_view file) {
  Distribution& distribution = options.spec().layout.distribution;
  options.resources().required_hosts = absolute_path(file, ".");
  if (!options.chosen("distribution"))
    distribution = options.chosen("ntasks-per-node") ? Distribution::kDefault : Distribution::kArbitrary;
  if (distribution == Distribution::kArbitrary) MUSTER_TRY(list_task_hosts(options));
  return resolve_hosts(options.resources().required_hosts, "nodefile");
}

}  // namespace

Result<> settle_hosts(JobOptions& options) {
  Resources& resources = options.resources();
  const Distribution& distribution = options.spec().layout.distribution;
  if (!options.node_file.empty()) resources.required_hosts = absolute_path(options.node_file, ".");
  if (const std::string_view file = environment_value("SLURM_HOSTFILE").value_or("");
      !file.empty() && resources.required_hosts.empty()) {
    if (const Result<> followed = follow_host_file(options, file); !followed)
      return fail_within("SLURM_HOSTFILE", followed.error());
  } else {
    if (distribution == Distribution::kArbitrary) inherit_task_hosts(options);
    if (distribution == Distribution::kArbitrary) MUSTER_TRY(list_task_hosts(options));
    MUSTER_TRY(resolve_hosts(resources.required_hosts, options.node_file.empty() ? "nodelist" : "nodefile"));
  }
  return resolve_hosts(resources.excluded_hosts, "exclude");
}

}  // namespace muster::cli
