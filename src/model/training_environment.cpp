#include "model/training_environment.h"

#include <algorithm>
#include <utility>

namespace muster {
namespace {

// Each copy of torchrun is what it calls a node.
struct Launchers {
  std::size_t count{};
  std::size_t rank{};
  std::size_t gpus{};
};

void set_meeting(Environment& environment, const std::string& address, std::uint16_t port, Launchers launchers) {
  environment.set_default("MASTER_ADDR", address.empty() ? "127.0.0.1" : address);
  environment.set_default("PET_MASTER_ADDR", std::string(*environment.get("MASTER_ADDR")));
  if (port != 0) environment.set_default("MASTER_PORT", std::to_string(port));
  if (const auto chosen = environment.get("MASTER_PORT"))
    environment.set_default("PET_MASTER_PORT", std::string(*chosen));
  environment.set_default("PET_NNODES", std::to_string(launchers.count));
  environment.set_default("PET_NODE_RANK", std::to_string(launchers.rank));
  environment.set_default("PET_NPROC_PER_NODE", std::to_string(std::max<std::size_t>(launchers.gpus, 1)));
}

}  // namespace

std::uint16_t usual_meeting_port(JobId job) {
  return static_cast<std::uint16_t>(kFirstMeetingPort + (std::to_underlying(job) % kMeetingPorts));
}

void set_training_variables(Environment& environment, const Job& job, std::uint16_t port) {
  set_meeting(environment, job.address.str(), port,
              {.count = job.allocation.size(), .gpus = count_gpus(job.allocation.front())});
}

void set_training_variables(Environment& environment, const Step& step, TaskPlace place, std::size_t own_gpus,
                            std::uint16_t port) {
  const HostShare& share = step.allocation.at(place.node);
  set_meeting(environment, step.address, port,
              {.count = totals_of(step.allocation).tasks,
               .rank = place.rank,
               .gpus = own_gpus != 0 ? own_gpus : count_gpus(share) / share.tasks});
}

void mind_standalone_torchrun(Environment& environment, std::span<const std::string> command) {
  if (std::ranges::none_of(command, [](const std::string& word) { return word.contains("--standalone"); })) return;
  environment.set_default("PET_NNODES", "1");
  environment.set_default("PET_NODE_RANK", "0");
}

void set_worker_variables(Environment& environment, const Step& step, TaskPlace place) {
  const HostShare& share = step.allocation.at(place.node);
  environment.set_default("RANK", std::to_string(place.rank));
  environment.set_default("LOCAL_RANK", std::to_string(place.local));
  environment.set_default("GROUP_RANK", std::to_string(place.node));
  environment.set_default("WORLD_SIZE", std::to_string(totals_of(step.allocation).tasks));
  environment.set_default("LOCAL_WORLD_SIZE", std::to_string(share.tasks));
  // Or else each worker would start a thread for every CPU.
  environment.set_default("OMP_NUM_THREADS",
                          std::to_string(std::max<std::int64_t>(count_of(share.cpus) / share.tasks, 1)));
}

}  // namespace muster
