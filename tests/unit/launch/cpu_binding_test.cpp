#include "launch/cpu_binding.h"

#include <gmock/gmock.h>

#include "base/index_set.h"
#include "base/text.h"

namespace muster::launch {
namespace {

// Two sockets of two cores. As Linux numbers them, the second thread of core n is n + 4.
std::string bound(std::string_view binding, BindingRequest request) {
  std::vector<CpuPlace> job;
  job.reserve(8);
  for (std::uint32_t cpu = 0; cpu < 8; ++cpu)
    job.push_back({.cpu = cpu, .core = cpu % 4, .socket = cpu % 4 / 2, .numa_node = cpu % 4 / 2});
  request.binding = parse_cpu_binding(binding).value();
  const auto tasks = bind_tasks(job, request);
  if (!tasks) return describe(tasks.error());
  std::vector<std::string> lists;
  for (const Cpus& cpus : *tasks) lists.push_back(IndexSet(cpus).ranges());
  return join(lists, " ");
}

TEST(CpuBinding, DealsUnitsRoundTheSocketsUnlessToldOtherwise) {
  EXPECT_EQ(bound("cores", {.tasks = 3}), "0,4 2,6 1,5");
  EXPECT_EQ(bound("cores", {.order = SocketOrder::kBlock, .tasks = 3}), "0,4 1,5 2,6");
  EXPECT_EQ(bound("cores", {.tasks = 2, .cpus_per_task = 4}), "0-1,4-5 2-3,6-7");
  EXPECT_EQ(bound("cores", {.order = SocketOrder::kFullCyclic, .tasks = 2, .cpus_per_task = 4}), "0,2,4,6 1,3,5,7");
  EXPECT_EQ(bound("threads", {.order = SocketOrder::kBlock, .tasks = 3}), "0 4 1");
  EXPECT_EQ(bound("sockets", {.tasks = 2}), "0-1,4-5 2-3,6-7");
}

TEST(CpuBinding, SharesOnlyWhereItMust) {
  EXPECT_EQ(bound("cores", {.order = SocketOrder::kBlock, .tasks = 3, .taken = {0, 5}}), "2,6 3,7 0,4");
  EXPECT_EQ(bound("cores", {.tasks = 1, .cpus_per_task = 64}), "0-7");
}

TEST(CpuBinding, FollowsAList) {
  EXPECT_EQ(bound("v,map_cpu:7,0x2*2", {.tasks = 4}), "7 2 2 7");
  EXPECT_EQ(bound("MASK_CPU:0x3,F0", {.tasks = 2}), "0-1 4-7");
  EXPECT_EQ(bound("map_ldom:1", {.tasks = 1}), "2-3,6-7");
  EXPECT_THAT(bound("map_cpu:8", {.tasks = 1}), testing::HasSubstr("the job has the CPUs 0-7 here"));
  for (const char* text :
       {"map_cpu", "map_cpu:", "mask_cpu:0", "map_cpu:1*0", "cores:1", "cores,threads", "map_cpu:-1"})
    EXPECT_FALSE(parse_cpu_binding(text)) << text;
}

}  // namespace
}  // namespace muster::launch
