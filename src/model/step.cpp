#include "model/step.h"

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "base/hostlist.h"

namespace muster {
namespace {

using Ranks = std::vector<std::vector<std::uint32_t>>;

Ranks deal_ranks(const Allocation& allocation, TaskLayout layout) {
  const std::uint32_t total = totals_of(allocation).tasks;
  std::uint32_t deal = total;
  if (layout.distribution == Distribution::kCyclic) deal = 1;
  if (layout.distribution == Distribution::kPlane) deal = std::max(layout.plane_size, 1U);

  Ranks ranks(allocation.size());
  for (std::uint32_t next = 0; next < total;) {
    for (std::size_t host = 0; host < ranks.size(); ++host) {
      for (std::uint32_t i = 0; i < deal && ranks[host].size() < allocation[host].tasks; ++i) {
        ranks[host].push_back(next++);
      }
    }
  }
  return ranks;
}

Ranks ranks_as_listed(const Allocation& allocation, std::string_view task_hosts) {
  std::map<std::string, std::vector<std::uint32_t>> by_host;
  for (std::uint32_t rank = 0;
       const std::string& host : expand_hostlist(task_hosts).value_or(std::vector<std::string>()))
    by_host[host].push_back(rank++);
  Ranks ranks;
  for (const HostShare& share : allocation) ranks.push_back(std::move(by_host[share.host]));
  return ranks;
}

}  // namespace

void Usage::add(const Usage& other) {
  user_cpu += other.user_cpu;
  system_cpu += other.system_cpu;
  peak_memory_kib = std::max(peak_memory_kib, other.peak_memory_kib);
  peak_total_memory_kib = std::max(peak_total_memory_kib, other.peak_total_memory_kib);
  read_bytes += other.read_bytes;
  written_bytes += other.written_bytes;
  major_faults += other.major_faults;
  const auto add_known = []<class T>(std::optional<T>& sum, const std::optional<T>& more) {
    if (more) sum = sum.value_or(T{}) + *more;
  };
  add_known(gpu_load_percent, other.gpu_load_percent);
  add_known(peak_gpu_memory, other.peak_gpu_memory);
  add_known(gpu_joules, other.gpu_joules);
}

std::string step_name(StepId id) { return id == StepId::kBatch ? "batch" : fmt::format("{}", id); }

Ranks assign_ranks(const Step& step) {
  const std::string& listed = step.spec.resources.task_hosts;
  return listed.empty() ? deal_ranks(step.allocation, step.spec.layout) : ranks_as_listed(step.allocation, listed);
}

}  // namespace muster
