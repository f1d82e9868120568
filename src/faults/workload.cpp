#include "faults/workload.h"

#include <array>
#include <csignal>

#include <fmt/core.h>

#include "base/limits.h"
#include "model/config_file.h"

namespace muster::faults {
namespace {

constexpr std::uint32_t kGpusPerHost = 4;

constexpr auto kClusterFile = R"(
[cluster]
kill_wait = "10s"
host_lost_wait = "25s"
ended_job_wait = "10s"

[[hosts]]
names = "n[1-{}]"
cpus = 8
memory = "16G"
gpus = [{{ type = "a100", count = {} }}]

[[partitions]]
name = "general"
default = true
grace = "8s"

[[partitions]]
name = "urgent"
tier = 2
)";

std::vector<DeviceRequest> gpus(std::uint32_t count, DeviceScope scope) {
  return {{.scope = scope, .kind = "gpu", .count = count}};
}

Resources random_resources(Dice& dice) {
  if (dice.one_in(7)) {
    return {.devices = gpus(1 + dice.below(2), DeviceScope::kPerJob),
            .elasticity = Elasticity{.most_gpus = 2 * kGpusPerHost, .step = 1, .interval = Seconds{20}}};
  }
  Resources resources{.min_nodes = dice.one_in(4) ? 2U : 1U};
  resources.cpus_per_task = 1 + dice.below(4);
  if (dice.one_in(2)) resources.devices = gpus(1 + dice.below(kGpusPerHost), DeviceScope::kPerNode);
  if (dice.one_in(6)) resources.partitions = {"urgent"};
  return resources;
}

}  // namespace

Result<Config> random_cluster(Dice& dice) {
  MUSTER_ASSIGN(Config config, parse_config(fmt::format(kClusterFile, 2 + dice.below(3), kGpusPerHost), "cluster", {}));
  if (dice.one_in(2)) config.settings.jobs.epilog = "/etc/muster/epilog";
  if (!dice.one_in(3)) config.postgresql = "simulated";
  return config;
}

Submit random_job(Dice& dice, std::optional<JobId> earlier) {
  constexpr std::array kConditions{"after", "afterok", "afterany", "afternotok"};
  Submit request{.spec = {.resources = random_resources(dice), .kill_on_invalid_dependency = true}};
  JobSpec& spec = request.spec;
  spec.time_limit = Seconds{dice.one_in(4) ? 20 : 600};
  if (dice.one_in(6)) spec.warning = Warning{.signal = SIGUSR1, .before = Seconds{5}};
  if (spec.resources->elasticity) return request;
  spec.requeue = !dice.one_in(4);
  spec.survive_host_loss = dice.one_in(4);
  if (dice.one_in(6)) request.array = fmt::format("1-{}%{}", kTasksPerArray, 1 + dice.below(4));
  if (earlier && dice.one_in(5)) request.dependency = fmt::format("{}:{}", dice.pick(kConditions), *earlier);
  return request;
}

Submit random_allocation(Dice& dice) {
  return {.spec = {.kind = JobKind::kInteractive,
                   .resources = Resources{.min_nodes = 1 + dice.below(2)},
                   .time_limit = Seconds{600},
                   .work_dir = "/"}};
}

Submit random_bad_job(Dice& dice) {
  Submit request;
  switch (dice.below(4)) {
    case 0: request.array = fmt::format("0-{}", limits::kArrayTasks); break;
    case 1: request.spec.account.assign(limits::kLabelBytes + 1, 'a'); break;
    case 2: request.spec.resources.edit().devices = gpus(kGpusPerHost + 1, DeviceScope::kPerNode); break;
    default: request.spec.resources.edit().partitions = {"nowhere"};
  }
  return request;
}

wire::RequestBody random_privileged_request(Dice& dice) {
  if (dice.one_in(2)) return AgentHello{.host = "n1"};
  return SetHostService{.hosts = "n1", .service = Service::kDrain, .reason = "mine"};
}

Submit job_for_whole_cluster(const Config& config) {
  return {.spec = {.resources = Resources{.min_nodes = static_cast<std::uint32_t>(config.hosts.size()),
                                          .devices = gpus(kGpusPerHost, DeviceScope::kPerNode),
                                          .exclusive = true}}};
}

}  // namespace muster::faults
