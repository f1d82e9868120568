#include <csignal>

#include "cluster/lab.h"

namespace muster::test {
namespace {

using namespace std::chrono_literals;
using ::testing::HasSubstr;
using ::testing::SizeIs;

TEST(Preemption, TakesTheVictimsThatLoseTheLeastWork) {
  World world(owned_host());
  const JobId old = world.submit(gpu_job(1, 24h));
  world.pass(5h);
  const JobId pair = world.submit(gpu_job(2, 24h));
  world.pass(1h);
  const JobId young = world.submit(gpu_job(1, 24h));
  world.pass(1min);
  // The youngest is not enough by itself, and is not needed beside the pair.
  const JobId owners = world.submit(gpu_job(2, 1h, "lab"), kBob);
  EXPECT_EQ(why(world, owners).cause, "job 2 has to be stopped first, to make room for it");
  world.finish_stopping();
  EXPECT_EQ(world.status(owners), "RUNNING");
  EXPECT_EQ(world.status(old), "RUNNING");
  EXPECT_EQ(world.status(young), "RUNNING");
  EXPECT_EQ(world.status(pair), "PENDING Resources");
  world.exit_script(owners);
  EXPECT_EQ(world.status(pair), "RUNNING");
  EXPECT_TRUE(world.stored(pair).resumed);
}

TEST(Preemption, FollowsThePartitionAndTheJob) {
  const auto fate = [](Preemption mode, bool requeue) {
    World world(owned_host({.preemption = mode}));
    const JobId guest = world.submit(with(gpu_job(4, 24h), [&](JobSpec& spec) { spec.requeue = requeue; }));
    world.submit(gpu_job(1, 1h, "lab"), kBob);
    world.finish_stopping();
    return world.status(guest);
  };
  EXPECT_EQ(fate(Preemption::kRequeue, true), "PENDING Resources");
  EXPECT_EQ(fate(Preemption::kRequeue, false), "PREEMPTED");
  EXPECT_EQ(fate(Preemption::kCancel, true), "PREEMPTED");
  EXPECT_EQ(fate(Preemption::kNever, true), "RUNNING");
}

TEST(Preemption, AJobWithASignalRunsThroughItsGraceEvenOverARestart) {
  World world(owned_host({.grace = 5min}));
  const JobId guest = world.submit(
      with(gpu_job(4, 24h), [](JobSpec& spec) { spec.warning = Warning{.signal = SIGUSR1, .before = 60s}; }));
  const JobId owners = world.submit(gpu_job(1, 1h, "lab"), kBob);
  EXPECT_THAT(world.agent("n1").signals, SizeIs(1));
  restart(world);
  world.pass(299s);
  EXPECT_EQ(world.status(guest), "RUNNING");
  world.pass(1s);
  world.finish_stopping();
  EXPECT_EQ(world.status(owners), "RUNNING");
  EXPECT_EQ(world.stored(guest).attempt, 1U);
}

TEST(Preemption, SparesAGuestThatEndsWithinTheGrace) {
  World world(owned_host({.grace = 5min}));
  const JobId guest = world.submit(gpu_job(4, 4min));
  world.submit(gpu_job(1, 1h, "lab"), kBob);
  EXPECT_EQ(world.status(guest), "RUNNING");
  EXPECT_FALSE(world.stored(guest).eviction);
}

TEST(Preemption, OneGuestsLongGraceDoesNotShieldTheOthers) {
  Config config = owned_host({.grace = 10s});
  config.partitions.push_back({.name = "patient", .hosts = {"n1"}, .policy = {.grace = 1h}});
  World world(config);
  world.submit(gpu_job(2, 50min));
  const JobId patient = world.submit(gpu_job(2, 24h, "patient"));
  const JobId owners = world.submit(gpu_job(2, 1h, "lab"), kBob);
  world.finish_stopping();
  EXPECT_EQ(world.status(owners), "RUNNING");
  EXPECT_EQ(world.status(patient), "RUNNING");
}

TEST(Preemption, SparesAGuestIfAnotherOfTheJobsPartitionsHasRoom) {
  Config config = owned_host();
  config.hosts = two_hosts().hosts;
  config.partitions[0].hosts = {"n1", "n2"};
  World world(config);
  const JobId guest =
      world.submit(with(gpu_job(4, 24h), [](JobSpec& spec) { spec.resources.edit().required_hosts = "n1"; }));
  const JobId owners = world.submit(
      with(gpu_job(4, 1h), [](JobSpec& spec) { spec.resources.edit().partitions = {"lab", "general"}; }), kBob);
  EXPECT_EQ(world.status(guest), "RUNNING");
  EXPECT_EQ(world.status(owners), "RUNNING");
}

TEST(Preemption, ABookedGuestDoesNotStartOnlyToBePreempted) {
  World world(owned_host({.preemption = Preemption::kCancel}));
  world.submit(gpu_job(4, 1h, "lab"), kBob);
  const JobId guest = world.submit(gpu_job(4, 1h));
  const JobId owners = world.submit(with(gpu_job(4, 1h, "lab"), [&](JobSpec& spec) { spec.nice = 1; }), kBob);
  world.pass(1h);
  world.finish_stopping();
  EXPECT_EQ(world.status(owners), "RUNNING");
  EXPECT_THAT(world.status(guest), HasSubstr("PENDING"));
}

TEST(Time, ACheckpointingJobContinuesAsOftenAsItAsked) {
  World world;
  const JobId job = world.submit({.spec = {.time_limit = 1h, .timeout_requeues = 2}});
  for (const std::uint32_t attempt : {0U, 1U, 2U}) {
    EXPECT_EQ(world.status(job), "RUNNING");
    EXPECT_EQ(world.stored(job).attempt, attempt);
    world.pass(1h);
    world.finish_stopping();
  }
  EXPECT_EQ(world.status(job), "TIMEOUT");
}

TEST(Time, ItsLastRunEndsAsATimeoutThoughItHeedsTheWarning) {
  World world;
  const JobId job = world.submit(
      {.spec = {.time_limit = 1h, .warning = Warning{.signal = SIGUSR1, .before = 5min}, .timeout_requeues = 1}});
  for (const char* then : {"RUNNING", "TIMEOUT"}) {
    world.pass(56min);
    world.exit_script(job, 1);
    EXPECT_EQ(world.status(job), then);
  }
}

}  // namespace
}  // namespace muster::test
