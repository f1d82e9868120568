#include "site.h"

#include <array>

#include <fmt/core.h>

#include "base/version.h"

namespace muster::rig {
namespace {

constexpr std::uint32_t kShapesPerUser = 8;
constexpr std::uint32_t kCpusPerGpu = 6;
constexpr std::uint32_t kVariables = 30;

struct Size {
  std::uint32_t hosts{};
  std::uint32_t gpus{};  // This and the CPUs are for each host.
  std::uint32_t cpus{};
};

// Each is there as often as it is meant to be drawn.
constexpr std::array<Size, 25> kSizes{{
    {1, 0, 1}, {1, 0, 2}, {1, 0, 4}, {1, 0, 4}, {1, 0, 16},                          //
    {1, 1},    {1, 1},    {1, 1},    {1, 1},    {1, 1},     {1, 1}, {1, 1}, {1, 1},  //
    {1, 1},    {1, 1},    {1, 2},    {1, 2},    {1, 2},     {1, 2}, {1, 4}, {1, 4},  //
    {1, 4},    {1, 8},    {1, 8},    {2, 8},                                         //
}};
constexpr std::array kMebibytesPerCpu{2048, 4096, 8192};
constexpr std::array kMinutes{10, 30, 60, 240, 720, 1440};

JobSpec shape_of(std::uint32_t user, std::uint32_t habit) {
  std::minstd_rand draw(((user * kShapesPerUser) + habit + 1) * 2'654'435'761U);
  const auto one_of = [&](const auto& choices) { return choices.at(draw() / 7 % choices.size()); };
  const Size size = one_of(kSizes);
  const std::uint32_t hosts = size.hosts == 1 ? 1 : size.hosts << (habit % 2);
  const std::uint32_t cpus = size.gpus == 0 ? size.cpus : size.gpus * kCpusPerGpu;
  JobSpec spec{.resources = Resources{.min_nodes = hosts,
                                      .max_nodes = hosts,
                                      .cpus_per_task = cpus,
                                      .memory = {.scope = MemoryScope::kPerNode,
                                                 .amount = Mebibytes{one_of(kMebibytesPerCpu)} * cpus}},
               .time_limit = std::chrono::minutes{one_of(kMinutes)}};
  if (size.gpus > 0) spec.resources.edit().devices = {{.kind = std::string(kGpu), .count = size.gpus}};
  return spec;
}

}  // namespace

Inheritance shell_of(std::uint32_t user) {
  Inheritance shell{.umask = 022};
  for (std::uint32_t i = 0; i < kVariables; ++i)
    shell.environment.push_back(fmt::format("VARIABLE_{}=/home/user{}/.local/share/package/{}", i, user, i));
  return shell;
}

std::string host_name(std::uint32_t host) { return fmt::format("n{}", host + 1); }

std::string gpu_id(std::uint32_t host, std::uint32_t index) {
  return fmt::format("GPU-{:08x}-{:04x}-4000-8000-5ca1ab1e0000", host, index);
}

DevicesFound devices_of(std::uint32_t host) {
  DevicesFound found;
  for (std::uint32_t index = 0; index < kGpusPerHost; ++index) {
    DeviceInfo& gpu = found.devices.emplace_back(DeviceInfo{.id = gpu_id(host, index),
                                                            .kind = std::string(kGpu),
                                                            .vendor = Vendor::kNvidia,
                                                            .type = "h100",
                                                            .model = "NVIDIA H100 80GB HBM3",
                                                            .serial = fmt::format("{:012}{}", host, index),
                                                            .pci_address = fmt::format("0000:{}b:00.0", index),
                                                            .driver = "nvidia 550.90.07",
                                                            .memory = Mebibytes{81'559},
                                                            .numa_node = index / 4,
                                                            .cpus = index < 4 ? "0-31" : "32-63",
                                                            .selector = std::to_string(index),
                                                            .capability = "9.0"});
    for (std::uint32_t other = 0; other < kGpusPerHost; ++other)
      gpu.distances.push_back(other / 4 == index / 4 ? Distance::kLinked : Distance::kFar);
  }
  return found;
}

Checkup passed_checkup() {
  const Mebibytes half{262'144};
  return {.hardware = Hardware{.cpus = whole(64),
                               .memory = half * 2,
                               .sockets = 2,
                               .cores = 64,
                               .numa_nodes = {{"0-31", half}, {"32-63", half}}},
          .checks = {{.name = "clock", .found = "within 5 s of the controller's"},
                     {.name = "cgroups", .found = "jobs are confined with cgroup v2"},
                     {.name = "disk", .found = "its folder has space"}},
          .facts = {{.name = "architecture", .value = "x86_64"},
                    {.name = "os", .value = "debian 12"},
                    {.name = "kernel", .value = "6.1.0"},
                    {.name = "muster", .value = std::string(version())}}};
}

Submit make_submission(std::uint32_t user, std::uint64_t serial, std::mt19937_64& random) {
  JobSpec spec = shape_of(user, static_cast<std::uint32_t>(random() % kShapesPerUser));
  spec.name = fmt::format("trial-{}", serial);
  spec.work_dir = fmt::format("/home/user{}/project", user);
  spec.command = spec.work_dir + "/train.sh";
  spec.submit_host = "login1";
  Payload payload{.script = "#!/bin/bash\nset -e\nmodule load cuda\nsrun python train.py --seed \"$1\"\n",
                  .arguments = {std::to_string(serial)},
                  .submit_line = fmt::format("sbatch -J {} train.sh {}", spec.name, serial)};
  return {.spec = std::move(spec), .payload = std::move(payload)};
}

}  // namespace muster::rig
