#include "agent/cpu_choice.h"

#include <algorithm>
#include <map>
#include <tuple>

namespace muster::agent {
namespace {

// The threads of one core that equally many jobs have.
struct Candidate {
  std::size_t users{};
  Cpus threads;
  std::size_t core_size{};

  // A whole core while one is needed. A remainder goes where it fits best, which leaves other cores whole.
  [[nodiscard]] std::size_t misfit(std::size_t needed) const {
    if (needed >= core_size) return core_size - threads.size();
    return threads.size() >= needed ? threads.size() - needed : core_size;
  }
};

std::vector<Candidate> candidates_of(std::span<const Cpus> cores, Cpus taken) {
  std::ranges::sort(taken);
  std::vector<Candidate> candidates;
  for (const Cpus& core : cores) {
    std::map<std::size_t, Cpus> by_users;
    for (const std::uint32_t cpu : core) by_users[std::ranges::equal_range(taken, cpu).size()].push_back(cpu);
    for (auto& [users, threads] : by_users) candidates.push_back({users, std::move(threads), core.size()});
  }
  return candidates;
}

}  // namespace

std::vector<Cpus> cores_of(const Cpus& usable) {
  std::map<std::pair<std::uint32_t, std::uint32_t>, Cpus> by_place;
  for (const launch::CpuPlace& place : launch::locate_cpus(usable))
    by_place[{place.socket, place.core}].push_back(place.cpu);
  std::vector<Cpus> cores;
  cores.reserve(by_place.size());
  for (auto& [place, threads] : by_place) cores.push_back(std::move(threads));
  return cores;
}

Cpus choose_cpus(std::span<const Cpus> cores, const CpuRequest& request) {
  std::vector<Candidate> candidates = candidates_of(cores, request.taken);
  Cpus chosen;
  for (std::size_t turn = 0; chosen.size() < request.count && !candidates.empty(); ++turn) {
    const std::size_t needed = request.count - chosen.size();
    const Cpus* near = request.near.empty() ? nullptr : &request.near[turn % request.near.size()];
    const auto best = std::ranges::min_element(candidates, {}, [&](const Candidate& candidate) {
      const bool far = near != nullptr && !std::ranges::binary_search(*near, candidate.threads.front());
      return std::tuple(candidate.users, far, candidate.misfit(needed));
    });
    best->threads.resize(std::min(needed, best->threads.size()));
    chosen.insert(chosen.end(), best->threads.begin(), best->threads.end());
    candidates.erase(best);
  }
  std::ranges::sort(chosen);
  return chosen;
}

}  // namespace muster::agent
