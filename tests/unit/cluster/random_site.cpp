#include "cluster/random_site.h"

namespace muster::test {

using std::chrono::hours;
using std::chrono::minutes;

RandomSite::RandomSite(std::uint32_t seed) : random_(seed), config_{.settings = {.default_memory_per_cpu = {500}}} {
  make_hosts();
  Policy& policy = config_.policy;
  policy.scheduling.backfill = !one_in(10);
  policy.scheduling.overdue_after = hours(pick({2, 24}));
  policy.accounts = {
      {.name = "school"}, {.name = "vision", .parent = "school", .shares = 3}, {.name = "speech", .parent = "school"}};
  for (AccountConfig& account : policy.accounts) account.members = {"1001", "1002", "1003"};
  policy.qos = {{.name = "normal", .is_default = true}, {.name = "high", .priority = 5000}};
  if (one_in(3)) policy.qos.push_back({.name = "scavenger", .preemptible = true});
  if (one_in(3)) policy.quota = pick({1U, 2U, 4U});
  make_limits();
  make_reservations();
}

void RandomSite::make_hosts() {
  const Seconds grace{pick({0, 60, 300})};
  PartitionConfig general{.name = "general", .is_default = true, .default_time = hours(2), .policy = {.grace = grace}};
  for (std::uint32_t i = 0, count = 1 + below(5); i < count; ++i) {
    const std::uint32_t cpus = pick({4U, 8U, 16U});
    const std::string name = "n" + std::to_string(i + 1);
    config_.hosts.push_back(
        {.name = name,
         .cpus = whole(cpus),
         .memory = {std::int64_t{cpus} * pick({1000, 2000})},
         .devices = std::vector(pick({0U, 2U, 4U, 4U}), Device{.kind = "gpu", .type = pick({"a100", "v100"})}),
         .shards_per_gpu = 4});
    general.hosts.push_back(name);
  }
  if (one_in(4)) general.policy.preemption = Preemption::kCancel;
  config_.partitions = {general,
                        {.name = "lab",
                         .hosts = {"n1"},
                         .default_time = hours(1),
                         .policy = {.tier = pick({1U, 2U}), .grace = grace, .outside_quota = one_in(2)}}};
}

void RandomSite::make_limits() {
  for (std::uint32_t count = below(4); count > 0; --count) {
    const auto [scope, name] = pick<std::pair<LimitScope, const char*>>({{LimitScope::kCluster, ""},
                                                                         {LimitScope::kAccount, "school"},
                                                                         {LimitScope::kAccount, "vision"},
                                                                         {LimitScope::kQos, "high"},
                                                                         {LimitScope::kPartition, "general"}});
    const auto [measure, most] = pick<std::pair<Measure, std::int64_t>>({{Measure::kJobs, 2},
                                                                         {Measure::kCpus, 10},
                                                                         {Measure::kMemory, 8000},
                                                                         {Measure::kGpus, 2},
                                                                         {Measure::kGpus, 4},
                                                                         {Measure::kNodes, 3},
                                                                         {Measure::kSubmittedJobs, 10}});
    config_.policy.limits.push_back({.scope = scope,
                                     .name = name,
                                     .per = pick({LimitPer::kAll, LimitPer::kUser, LimitPer::kAccount}),
                                     .measure = measure,
                                     .gpu_type = measure == Measure::kGpus && one_in(2) ? "a100" : "",
                                     .most = most});
  }
}

void RandomSite::make_reservations() {
  std::vector<Reservation>& reservations = config_.policy.reservations;
  if (one_in(3)) {
    const TimePoint start = kOpening + minutes(below(600));
    reservations.push_back({.name = "patching",
                            .start = start,
                            .end = start + hours(1),
                            .repeat = hours(pick({0, 24})),
                            .maintenance = true});
  }
  if (one_in(4)) {
    const TimePoint start = kOpening + minutes(below(600));
    reservations.push_back({.name = "course",
                            .hosts = {"n1"},
                            .start = start,
                            .end = start + hours(3),
                            .repeat = hours(48),
                            .open_to = {.accounts = {"school"}}});
  }
}

Submit RandomSite::request() {
  Submit request{.spec = {.work_dir = "/", .account = pick({"vision", "speech"})}, .payload = {.script = "#!/bin/sh"}};
  JobSpec& spec = request.spec;
  Resources& resources = spec.resources.edit();
  resources.partitions =
      pick<std::vector<std::string>>({{"general"}, {"general"}, {"general"}, {"lab"}, {"general", "lab"}});
  resources.cpus_per_task = pick({1U, 1U, 2U, 4U, 8U});
  if (one_in(5)) resources.min_nodes = resources.max_nodes = 2;
  if (one_in(8)) resources.max_nodes = resources.min_nodes + 2;
  if (one_in(6)) resources.tasks = 2 + below(6);
  if (one_in(4)) resources.memory = {.scope = MemoryScope::kPerNode, .amount = {pick({1000, 4000, 7000})}};
  if (one_in(12)) resources.required_hosts = "n1";
  resources.exclusive = one_in(12);
  if (!one_in(3)) {
    resources.devices = {{.scope = pick({DeviceScope::kPerNode, DeviceScope::kPerJob}),
                          .kind = "gpu",
                          .type = pick({"", "", "a100", "v100"}),
                          .count = pick({1U, 1U, 2U, 4U})}};
    if (one_in(8)) resources.cpus_per_gpu = std::exchange(resources.cpus_per_task, 0);
    if (one_in(8)) resources.memory = {.scope = MemoryScope::kPerGpu, .amount = {2000}};
    if (one_in(8)) resources.devices = {{.kind = "shard", .count = 1 + below(3)}};
  }
  if (!one_in(6)) spec.time_limit = minutes(pick({5, 30, 60, 240, 600}));
  if (one_in(10)) spec.time_min = minutes(5);
  if (one_in(12)) spec.nice = 100;
  if (one_in(12)) spec.begin = kOpening + minutes(below(600));
  if (one_in(6)) spec.warning = Warning{.signal = 10, .before = Seconds{60}};
  spec.record("qos",
              config_.policy.qos[one_in(3) ? below(static_cast<std::uint32_t>(config_.policy.qos.size())) : 0].name);
  if (one_in(6) && !config_.policy.reservations.empty() && config_.policy.reservations.back().name == "course")
    spec.record("reservation", "course");
  if (one_in(6)) request.array = pick({"1-3", "1-6%2"});
  return request;
}

Submit RandomSite::elastic_request() {
  Submit elastic = request();
  Resources& resources = elastic.spec.resources.edit();
  resources.tasks = 0;
  resources.exclusive = false;
  resources.cpus_per_task = 0;
  resources.cpus_per_gpu = pick({1U, 2U});
  resources.devices = {
      {.scope = DeviceScope::kPerJob, .kind = "gpu", .type = pick({"", "", "a100"}), .count = pick({1U, 2U})}};
  resources.elasticity = {.most_gpus = pick({4U, 16U}), .step = pick({1U, 2U}), .interval = minutes(pick({0, 10}))};
  return elastic;
}

}  // namespace muster::test
