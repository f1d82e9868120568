#include "launch/cpu_binding.h"

#include <sched.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include <fmt/core.h>

#include "base/files.h"
#include "base/index_set.h"
#include "base/text.h"

namespace muster::launch {
namespace {

using CpuMask = std::array<cpu_set_t, 8>;  // Linux can be built for 8,192.

// None if the file is missing.
Cpus numbers_in(const std::string& path) {
  return cpus_listed(trim(read_file("/sys/devices/system/" + path, 65'536).value_or("")));
}

std::uint32_t unit_of(const CpuPlace& place, CpuUnit unit) {
  switch (unit) {
    case CpuUnit::kCore: return place.core;
    case CpuUnit::kSocket: return place.socket;
    case CpuUnit::kNumaNode: return place.numa_node;
    default: return place.cpu;
  }
}

std::vector<std::uint32_t> units_of(std::span<const CpuPlace> job, CpuUnit unit) {
  std::set<std::uint32_t> units;
  for (const CpuPlace& place : job) units.insert(unit_of(place, unit));
  return {units.begin(), units.end()};
}

Cpus cpus_of_units(std::span<const CpuPlace> job, CpuUnit unit, const std::vector<std::uint32_t>& units) {
  Cpus cpus;
  for (const CpuPlace& place : job) {
    if (std::ranges::count(units, unit_of(place, unit)) > 0) cpus.push_back(place.cpu);
  }
  return cpus;
}

// Hands out threads, or else whole cores.
class Dealer {
 public:
  Dealer(std::span<const CpuPlace> job, const BindingRequest& request)
      : request_(request), sockets_(units_of(job, CpuUnit::kSocket)) {
    const CpuUnit dealt = request.binding.unit == CpuUnit::kThread ? CpuUnit::kThread : CpuUnit::kCore;
    for (const CpuPlace& place : job) {
      Card& card = cards_[{place.socket, place.core, unit_of(place, dealt)}];
      card.threads.push_back(place);
      card.uses = std::max<std::size_t>(card.uses, std::ranges::count(request.taken, place.cpu));
    }
  }

  // The numbers of the units that the task's CPUs lie in.
  std::vector<std::uint32_t> deal(std::uint32_t task) {
    std::vector<std::uint32_t> units;
    for (std::size_t drawn = 0; units.size() < request_.cpus_per_task && drawn < cards_.size(); ++drawn, ++turn_) {
      const std::uint32_t socket =
          sockets_[(request_.order == SocketOrder::kFullCyclic ? turn_ : task) % sockets_.size()];
      const auto cost = [&](const auto& entry) {
        return std::pair(entry.second.uses,
                         request_.order != SocketOrder::kBlock && std::get<0>(entry.first) != socket);
      };
      Card& card = std::ranges::min_element(cards_, {}, cost)->second;
      ++card.uses;
      for (const CpuPlace& place : card.threads) units.push_back(unit_of(place, request_.binding.unit));
    }
    return units;
  }

 private:
  struct Card {
    std::vector<CpuPlace> threads;
    std::size_t uses{};
  };

  const BindingRequest& request_;
  std::vector<std::uint32_t> sockets_;
  std::map<std::array<std::uint32_t, 3>, Card> cards_;
  std::size_t turn_ = 0;
};

}  // namespace

Cpus cpus_listed(std::string_view list) { return IndexSet::parse(list).value_or(IndexSet()).indices(); }

Cpus usable_cpus() {
  CpuMask mask{};
  Cpus cpus;
  if (::sched_getaffinity(0, sizeof mask, mask.data()) != 0) return cpus;
  const auto count = static_cast<std::size_t>(CPU_COUNT_S(sizeof mask, mask.data()));
  for (std::uint32_t cpu = 0; cpus.size() < count; ++cpu) {
    if (CPU_ISSET_S(cpu, sizeof mask, mask.data())) cpus.push_back(cpu);
  }
  return cpus;
}

Result<> run_only_on(const Cpus& cpus) {
  CpuMask mask{};
  for (const std::uint32_t cpu : cpus) CPU_SET_S(cpu, sizeof mask, mask.data());
  if (::sched_setaffinity(0, sizeof mask, mask.data()) != 0)
    return fail_errno("cannot bind to CPUs", "use --cpu-bind=none");
  return {};
}

std::vector<CpuPlace> locate_cpus(const Cpus& cpus) {
  std::map<std::uint32_t, std::uint32_t> numa_nodes;
  for (const std::uint32_t node : numbers_in("node/online")) {
    for (const std::uint32_t cpu : numbers_in(fmt::format("node/node{}/cpulist", node))) numa_nodes[cpu] = node;
  }
  std::vector<CpuPlace> places;
  for (const std::uint32_t cpu : cpus) {
    const auto first_in = [&](std::string_view file, std::uint32_t otherwise) {
      const Cpus numbers = numbers_in(fmt::format("cpu/cpu{}/topology/{}", cpu, file));
      return numbers.empty() ? otherwise : numbers.front();
    };
    places.push_back({.cpu = cpu,
                      .core = first_in("thread_siblings_list", cpu),
                      .socket = first_in("physical_package_id", 0),
                      .numa_node = numa_nodes[cpu]});
  }
  return places;
}

Result<std::vector<Cpus>> bind_tasks(std::span<const CpuPlace> job, const BindingRequest& request) {
  const CpuBinding& binding = request.binding;
  std::vector<Cpus> bound(request.tasks);
  if (binding.unit == CpuUnit::kNone || job.empty()) return bound;
  const std::vector<std::uint32_t> own = units_of(job, binding.unit);
  Dealer dealer(job, request);
  for (std::uint32_t task = 0; task < request.tasks; ++task) {
    std::vector<std::uint32_t> units{own[task % own.size()]};
    if (!binding.by_rank)
      units = binding.listed.empty() ? dealer.deal(task) : binding.listed[task % binding.listed.size()].values;
    bound[task] = cpus_of_units(job, binding.unit, units);
    if (!bound[task].empty()) continue;
    return fail(Errc::kBadValue, "CPU binding outside of job step allocation",
                fmt::format("the job has the {} {} here; list those, or use --cpu-bind=cores",
                            binding.unit == CpuUnit::kNumaNode ? "NUMA nodes" : "CPUs", IndexSet(own).ranges()));
  }
  return bound;
}

}  // namespace muster::launch
