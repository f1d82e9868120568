#include "cluster/lab.h"

namespace muster::test {
namespace {

using namespace std::chrono_literals;

TEST(Backfill, OnlyAJobThatEndsInTimePassesTheBookedOne) {
  World world;
  const JobId running = world.submit(gpu_job(6, 3h));
  const JobId large = world.submit(gpu_job(8, 1h));
  EXPECT_EQ(world.status(world.submit(gpu_job(1, 3h + 1min), kBob)), "PENDING Priority");
  const JobId filler = world.submit(gpu_job(1, 3h), kBob);
  EXPECT_EQ(world.status(filler), "RUNNING");
  restart(world);
  world.pass(3h);
  world.finish_stopping();
  world.finish_stopping();
  EXPECT_EQ(world.status(running), "TIMEOUT");
  EXPECT_EQ(world.status(large), "RUNNING");
}

TEST(Backfill, ABookingOfOneTypeLeavesTheOtherFree) {
  World world;
  const auto typed = [](std::uint32_t count, const char* type) {
    return with(gpu_job(0, 5h),
                [&](JobSpec& spec) { spec.resources.edit().devices = gpus(count, DeviceScope::kPerNode, type); });
  };
  world.submit(typed(3, "a100"));
  EXPECT_EQ(world.status(world.submit(typed(4, "a100"))), "PENDING Resources");
  world.pass(1min);
  EXPECT_EQ(world.status(world.submit(typed(1, "a100"))), "PENDING Priority");
  EXPECT_EQ(world.status(world.submit(typed(4, "a6000"))), "RUNNING");
}

TEST(Backfill, TimeMinShortensAJobToFitTheGap) {
  World world;
  world.submit(gpu_job(6, 3h));
  world.submit(gpu_job(8, 1h));
  const JobId elastic = world.submit(with(gpu_job(1, 24h), [](JobSpec& spec) { spec.time_min = 1h; }));
  EXPECT_EQ(world.status(elastic), "RUNNING");
  EXPECT_EQ(world.stored(elastic).time_limit, 3h);
}

TEST(Backfill, NothingIsBookedForAJobThatWillHaveMissedItsDeadline) {
  World world;
  world.submit(gpu_job(6, 3h));
  world.submit(with(gpu_job(8, 2h), [&](JobSpec& spec) { spec.deadline = world.core().now() + 4h; }));
  EXPECT_EQ(world.status(world.submit(gpu_job(1, 24h), kBob)), "RUNNING");
}

TEST(Backfill, ALongJobGetsItsTurnAmongEndlessShortOnes) {
  World world;
  Submit stream = gpu_job(8, 30min);
  stream.array = "1-500";
  world.submit(stream, kBob);
  const JobId long_job = world.submit(gpu_job(8, 48h));
  for (int i = 0; i < 52 && world.status(long_job) != "RUNNING"; ++i) {
    world.pass(30min);
    world.finish_stopping();
  }
  EXPECT_EQ(world.status(long_job), "RUNNING");
}

TEST(Backfill, WaitingForAJobThatIsSlowToDieSetsNoAlarm) {
  World world;
  world.submit(gpu_job(8, 1h));
  world.submit(with(gpu_job(8, 1h), [](JobSpec& spec) { spec.nice = 1; }));
  world.pass(1h);
  EXPECT_EQ(world.core().turning_point, std::nullopt);
}

}  // namespace
}  // namespace muster::test
