#include "scheduler/placement.h"

#include <gmock/gmock.h>
#include <rapidcheck.h>
#include <rapidcheck/gtest.h>

#include "scheduler/admission.h"
#include "scheduler/step_placement.h"
#include "support/sample_cluster.h"

namespace muster {
namespace {

using test::gpus;
using test::refusal;
using test::show;
using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::StartsWith;

Result<Allocation> place_on_idle(Resources asked, const Config& config = test::two_hosts()) {
  const Inventory inventory(config);
  if (asked.partitions.empty()) asked.partitions = {"general"};
  MUSTER_TRY(admit(asked, inventory));
  return *place_when_idle(*make_demand(asked, inventory), inventory.partitions()[0], inventory, Hosts::kAll);
}

std::string placed(const Resources& asked) {
  const Result<Allocation> allocation = place_on_idle(asked);
  return allocation ? show(*allocation) : refusal(allocation);
}

// The layouts are those that Slurm 22.05 gives on the same hosts.
TEST(Placement, LaysTasksOutAsSlurmDoes) {
  EXPECT_EQ(placed({}), "n1: 1 tasks, 1 CPUs, 100M");
  EXPECT_EQ(placed({.tasks = 10}), "n1: 8 tasks, 8 CPUs, 800M; n2: 2 tasks, 2 CPUs, 200M");
  EXPECT_EQ(placed({.min_nodes = 2, .max_nodes = 2, .tasks = 4}),
            "n1: 3 tasks, 3 CPUs, 300M; n2: 1 tasks, 1 CPUs, 100M");
  EXPECT_EQ(placed({.min_nodes = 1, .max_nodes = 2}), "n1: 1 tasks, 1 CPUs, 100M; n2: 1 tasks, 1 CPUs, 100M");
  EXPECT_EQ(placed({.tasks = 4, .tasks_per_node = 2}), "n1: 2 tasks, 2 CPUs, 200M; n2: 2 tasks, 2 CPUs, 200M");
  EXPECT_EQ(placed({.tasks = 20, .overcommit = true}), "n1: 20 tasks, 1 CPUs, 100M");
  EXPECT_EQ(placed({.tasks = 2, .cpus_per_task = 2, .exclusive = true}), "n1: 2 tasks, 8 CPUs, 800M, GPUs 0 1 2 3");
  EXPECT_EQ(placed({.tasks = 2, .memory = {MemoryScope::kPerCpu, {9216}}}),
            "n1: 1 tasks, 1 CPUs, 9G; n2: 1 tasks, 1 CPUs, 9G");
}

TEST(Placement, CountsGpusForEachNodeJobOrTask) {
  EXPECT_EQ(placed({.devices = gpus(2, DeviceScope::kPerNode, "A100")}), "n2: 1 tasks, 1 CPUs, 100M, GPUs 0 1");
  EXPECT_EQ(placed({.devices = gpus(5, DeviceScope::kPerJob)}),
            "n1: 1 tasks, 1 CPUs, 100M, GPUs 0 1 2 3; n2: 1 tasks, 1 CPUs, 100M, GPUs 0");
  EXPECT_EQ(placed({.tasks = 3, .devices = gpus(2, DeviceScope::kPerTask)}),
            "n1: 2 tasks, 2 CPUs, 200M, GPUs 0 1 2 3; n2: 1 tasks, 1 CPUs, 100M, GPUs 0 1");
  EXPECT_EQ(placed({.devices = {gpus(4, DeviceScope::kPerJob)[0], gpus(2, DeviceScope::kPerTask)[0]}}),
            "n1: 2 tasks, 2 CPUs, 200M, GPUs 0 1 2 3");
  EXPECT_EQ(placed({.cpus_per_gpu = 3, .memory = {MemoryScope::kPerGpu, {1024}}, .devices = gpus(2)}),
            "n1: 1 tasks, 6 CPUs, 2G, GPUs 0 1");
}

TEST(Placement, GivesEachCpuAnEvenShareOfMemoryIfNoDefaultIsSet) {
  Config config = test::two_hosts();
  config.settings.default_memory_per_cpu = {};
  EXPECT_EQ(show(*place_on_idle({.cpus_per_task = 2}, config)), "n1: 1 tasks, 2 CPUs, 4000M");
}

TEST(Placement, FollowsConstraints) {
  const auto hosts = [](std::uint32_t nodes, const char* constraint) {
    const auto allocation = place_on_idle({.min_nodes = nodes, .max_nodes = nodes, .constraint = constraint});
    return allocation ? hostlist_of(*allocation) : allocation.error().cause;
  };
  EXPECT_EQ(hosts(1, "x86&a100"), "n2");
  EXPECT_EQ(hosts(2, "(a100|a6000)&x86"), "n[1-2]");
  EXPECT_EQ(hosts(1, "[a100|a6000]"), "n2");
  EXPECT_EQ(hosts(0, "[a100*1&a6000*1]"), "n[1-2]");
  EXPECT_THAT(hosts(2, "[a100|a6000]"), StartsWith("Requested node configuration is not available"));
  EXPECT_THAT(hosts(2, "a100*2"), StartsWith("Requested node configuration is not available"));
  for (const char* malformed : {"a100&", "(a100", "a100*0", "[a100][x86]", "h100"}) {
    EXPECT_THAT(hosts(1, malformed), StartsWith("Invalid feature specification")) << malformed;
  }
}

TEST(Admission, SaysWhatWouldFit) {
  EXPECT_THAT(placed({.partitions = {"genral"}}), AllOf(StartsWith("Invalid partition"), HasSubstr("general, debug")));
  EXPECT_THAT(placed({.required_hosts = "n9"}), AllOf(StartsWith("Invalid node name"), HasSubstr("n[1-2]")));
  EXPECT_THAT(placed({.devices = gpus(5)}), HasSubstr("n2 (8 CPUs, 16000M, gpu:a100:4"));
  EXPECT_THAT(placed({.tasks = 17}), StartsWith("More processors requested than permitted: 17 of 16"));
  EXPECT_THAT(placed({.partitions = {"debug"}, .min_nodes = 2}),
              AllOf(StartsWith("Node count specification invalid"), HasSubstr("it would fit in general")));
  EXPECT_THAT(placed({.partitions = {"debug"}, .required_hosts = "n2"}), StartsWith("Requested nodes not in this"));
  EXPECT_THAT(placed({.tasks = 4'000'000'000}), HasSubstr("over the limit"));
}

RC_GTEST_PROP(Placement, GivesExactlyWhatWasAskedWithinEachHost, ()) {
  const auto up_to = [](std::uint32_t most) { return *rc::gen::resize(100, rc::gen::inRange(0U, most + 1)); };
  const auto scope = static_cast<DeviceScope>(up_to(2));
  const std::uint32_t nodes = up_to(2);
  const Resources asked{.min_nodes = nodes,
                        .max_nodes = nodes,
                        .tasks = nodes + up_to(6),
                        .cpus_per_task = up_to(3),
                        .cpus_per_gpu = up_to(2),
                        .memory = {MemoryScope::kPerCpu, {1 + up_to(3000)}},
                        .devices = gpus(up_to(3), scope)};
  const Result<Allocation> allocation = place_on_idle(asked);
  RC_PRE(allocation.has_value());
  const Totals totals = totals_of(*allocation);
  RC_ASSERT(totals.tasks == std::max(asked.tasks, 1U) || asked.tasks == 0);
  RC_ASSERT(nodes == 0 || totals.nodes == nodes);
  const std::array times{totals.nodes, 1U, totals.tasks};
  RC_ASSERT(totals.gpus == asked.devices[0].count * times.at(std::to_underlying(scope)));
  for (const HostShare& share : *allocation) {
    RC_ASSERT(share.cpus >= whole(std::int64_t{share.tasks} * std::max(asked.cpus_per_task, 1U)));
    RC_ASSERT(share.cpus <= whole(8) && share.memory <= Mebibytes{16'000});
  }
}

class Steps : public ::testing::Test {
 protected:
  void allocate(const Resources& asked) {
    job_.spec = std::make_shared<const JobSpec>(JobSpec{.resources = asked});
    job_.allocation = *place_on_idle(asked);
  }

  std::string start(StepSpec spec) {
    std::vector<const Step*> others;
    others.reserve(running_.size());
    for (const Step& step : running_) others.push_back(&step);
    const Result<Allocation> allocation = place_step(spec, job_, others, inventory_);
    if (!allocation) return allocation.error().cause;
    running_.push_back({.spec = std::move(spec), .allocation = *allocation});
    return show(*allocation);
  }

 private:
  Inventory inventory_{test::two_hosts()};
  Job job_;
  std::vector<Step> running_;
};

TEST_F(Steps, TakeTheWholeJobUnlessExactOrOverlapping) {
  allocate({.tasks = 2, .devices = gpus(1)});
  EXPECT_EQ(start({.resources = {.tasks = 1}}), "n1: 1 tasks, 2 CPUs, 200M, GPUs 0");
  EXPECT_THAT(start({.resources = {.tasks = 1}}), StartsWith("Requested nodes are busy"));
  EXPECT_EQ(start({.overlap = true}), "n1: 2 tasks, 2 CPUs, 200M, GPUs 0");
}

TEST_F(Steps, ShareOutTheGpusThatTheyName) {
  allocate({.tasks = 3, .devices = gpus(2)});
  const StepSpec one{.resources = {.tasks = 1, .devices = gpus(1)}, .exact = true};
  EXPECT_EQ(start(one), "n1: 1 tasks, 1 CPUs, 300M, GPUs 0");
  EXPECT_EQ(start(one), "n1: 1 tasks, 1 CPUs, 300M, GPUs 1");
  EXPECT_THAT(start(one), StartsWith("Requested nodes are busy"));
}

TEST_F(Steps, MayUseTheCpusOfOneTaskForSeveral) {
  allocate({.cpus_per_task = 4});
  EXPECT_THAT(start({.resources = {.tasks = 5}}), StartsWith("More processors requested than permitted"));
  EXPECT_THAT(start({.resources = {.devices = gpus(1)}}), StartsWith("Invalid generic resource"));
  EXPECT_EQ(start({.resources = {.tasks = 4}}), "n1: 4 tasks, 4 CPUs, 400M");
}

}  // namespace
}  // namespace muster
