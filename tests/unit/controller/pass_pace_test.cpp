#include "controller/pass_pace.h"

#include <gtest/gtest.h>

#include "cluster/advance.h"
#include "cluster/hosts.h"
#include "cluster/submit.h"
#include "scheduler/schedule.h"
#include "support/sample_cluster.h"

namespace muster::controller {
namespace {

cluster::Core core_with_hosts(std::size_t count) {
  Config config = test::two_hosts();
  const HostConfig build = std::exchange(config.hosts, {}).front();
  config.partitions = {{.name = "general", .is_default = true}};
  for (std::size_t i = 1; i <= count; ++i) config.hosts.emplace_back(build).name = "n" + std::to_string(i);
  cluster::Core core(std::move(config), {}, TimePoint(Seconds{1'000'000}));
  EXPECT_TRUE(cluster::agent_connected(core, {.host = "n1"}));
  return core;
}

JobId submit_plain_job(cluster::Core& core) {
  Submit request{.spec = {.work_dir = "/"}, .payload = {.script = "#!/bin/sh"}};
  request.spec.resources.edit().memory = {.scope = MemoryScope::kPerNode, .amount = Mebibytes{1}};
  return cluster::submit(core, {.uid = 1001}, std::move(request)).value().job;
}

TEST(PassPace, ThePauseFollowsTheCostAndShrinksWithTheStarts) {
  EXPECT_EQ(PassPace::pause_after(Milliseconds{5}, 0), Milliseconds{40});
  EXPECT_EQ(PassPace::pause_after(Milliseconds{5}, PassPace::kMostStarts / 2), Milliseconds{20});
  EXPECT_EQ(PassPace::pause_after(Milliseconds{5}, PassPace::kMostStarts + 1), Milliseconds{0});
  EXPECT_EQ(PassPace::pause_after(Seconds{60}, 0), Milliseconds{200});
}

TEST(PassPace, PassesGrowWithABurstUpToALimit) {
  EXPECT_EQ(PassPace::most_starts_after(3), cluster::kSomeStarts);
  EXPECT_EQ(PassPace::most_starts_after(cluster::kSomeStarts), 2 * cluster::kSomeStarts);
  EXPECT_EQ(PassPace::most_starts_after(PassPace::kMostStarts), PassPace::kMostStarts);
}

TEST(PassPace, ASmallClusterNeverPauses) {
  cluster::Core core = core_with_hosts(kLargeCluster - 1);
  PassPace pace;
  for (int i = 0; i < 3; ++i) {
    const JobId job = submit_plain_job(core);
    pace.advance(core);
    EXPECT_EQ(core.job(job).state, JobState::kRunning);
    EXPECT_FALSE(pace.next_pass(core));
  }
}

TEST(PassPace, OnALargeClusterAPassThatIsHeldBackHasAnAlarmAndComes) {
  cluster::Core core = core_with_hosts(kLargeCluster);
  PassPace pace;
  for (int i = 0; i < 3; ++i) {
    const JobId job = submit_plain_job(core);
    for (pace.advance(core); core.job(job).state != JobState::kRunning; pace.advance(core)) {
      const std::optional<TimePoint> alarm = pace.next_pass(core);
      ASSERT_TRUE(alarm);
      ASSERT_LE(*alarm, core.now() + Milliseconds{200});
    }
  }
  EXPECT_FALSE(pace.next_pass(core));
}

}  // namespace
}  // namespace muster::controller
