#include "cluster/diagnosis.h"
#include "cluster/lab.h"

namespace muster::test {
namespace {

using namespace std::chrono_literals;
using ::testing::Contains;
using ::testing::HasSubstr;

TEST(Quota, BeyondItJobsGetOnlyIdleGpusAndGoFirst) {
  World world(two_hosts_with([](Policy& policy) { policy.quota = 4; }));
  const JobId within = world.submit(gpu_job(4, 24h));
  world.pass(1min);
  const JobId beyond = world.submit(gpu_job(4, 24h));
  EXPECT_EQ(world.status(beyond), "RUNNING");
  const JobId bobs = world.submit(gpu_job(4, 24h), kBob);
  world.finish_stopping();
  EXPECT_EQ(world.status(within), "RUNNING");
  EXPECT_EQ(world.status(bobs), "RUNNING");
  EXPECT_EQ(world.status(beyond), "PENDING BeyondQuota");
}

Config owned_hosts_with_quota() {
  Config config = two_hosts_with([](Policy& policy) { policy.quota = 4; });
  config.partitions = {
      {.name = "general", .hosts = {"n1", "n2"}, .is_default = true, .policy = {.outside_quota = true}},
      {.name = "lab", .hosts = {"n1", "n2"}, .policy = {.tier = 2}}};
  return config;
}

TEST(Quota, RoomThatIsBeingVacatedCountsTowardsIt) {
  for (const bool as_array : {false, true}) {
    World world(owned_hosts_with_quota());
    const JobId older = world.submit(gpu_job(4, 24h), kBob);
    world.pass(1min);
    const JobId newer = world.submit(gpu_job(4, 24h), kBob);
    Submit request = gpu_job(4, 1h, "lab");
    if (as_array) request.array = "1-2";
    for (int i = 0; i < (as_array ? 1 : 2); ++i) world.submit(request);
    EXPECT_TRUE(world.core().job(newer).eviction) << as_array;
    EXPECT_FALSE(world.core().job(older).eviction) << as_array;
    world.finish_stopping();
    EXPECT_EQ(world.status(older), "RUNNING");
    EXPECT_EQ(world.core().job(older).attempt, 0);
  }
}

TEST(Quota, ATaskIsOfferedAGrantThatHasRoomForThoseBeforeIt) {
  World world(owned_hosts_with_quota());
  world.submit(gpu_job(4, 24h), kBob);
  world.submit(gpu_job(4, 24h, "lab"));
  Submit request = gpu_job(2, 24h, "lab");
  request.array = "1-2";
  const JobRef last{.id = world.submit(request), .tasks = IndexSet(2)};
  EXPECT_THAT(suggestions_of(diagnose(world.core(), last, cluster::Effort::kSuggestions).value()),
              Contains(HasSubstr("a quota of 8 GPUs")));
}

TEST(Quota, JobsBeyondItGiveWayUnderASharedLimitToo) {
  World world(two_hosts_with([](Policy& policy) {
    policy.quota = 2;
    policy.limits = {{.per = LimitPer::kAll, .measure = Measure::kGpus, .most = 4}};
  }));
  const JobId within = world.submit(gpu_job(2, 24h));
  world.pass(1min);
  const JobId beyond = world.submit(gpu_job(2, 24h));
  ASSERT_EQ(world.status(beyond), "RUNNING");
  const JobId bobs = world.submit(gpu_job(2, 24h), kBob);
  world.finish_stopping();
  EXPECT_EQ(world.status(bobs), "RUNNING");
  EXPECT_EQ(world.status(within), "RUNNING");
}

TEST(Quota, AVictimUnderASharedLimitDoesNotStartOnlyToBePreemptedAgain) {
  Config config = two_hosts_with([](Policy& policy) {
    policy.quota = 1;
    policy.limits = {{.per = LimitPer::kAll, .measure = Measure::kGpus, .most = 4}};
  });
  config.partitions = {{.name = "general", .hosts = {"n2"}, .is_default = true},
                       {.name = "lab", .hosts = {"n1"}, .policy = {.tier = 2, .outside_quota = true}}};
  World world(config);
  Submit every_cpu = gpu_job(1, 2h, "lab");
  every_cpu.spec.resources = Resources{.partitions = {"lab"}, .cpus_per_task = 8};
  const JobId in_lab = world.submit(every_cpu);
  const JobId borrower =
      world.submit(with(gpu_job(4, 4h), [](JobSpec& spec) { spec.resources.edit().partitions = {"general", "lab"}; }));
  ASSERT_EQ(world.status(borrower), "RUNNING");
  const JobId bobs = world.submit(gpu_job(1, 4h), kBob);
  world.finish_stopping();
  world.pass(1min);
  EXPECT_THAT(world.status(borrower), HasSubstr("PENDING"));
  world.exit_script(in_lab);
  EXPECT_EQ(world.status(borrower), "RUNNING");
  world.exit_script(borrower);
  EXPECT_EQ(world.status(bobs), "RUNNING");
}

TEST(Limits, OneOnATypeLeavesTheRestToOtherTypes) {
  World world(two_hosts_with([](Policy& policy) {
    policy.limits = {{.per = LimitPer::kUser, .measure = Measure::kGpus, .gpu_type = "a6000", .most = 2},
                     {.per = LimitPer::kUser, .measure = Measure::kGpus, .gpu_type = "a100", .most = 3}};
  }));
  EXPECT_EQ(world.status(world.submit(gpu_job(5, 1h))), "RUNNING");
  EXPECT_THAT(refusal(world.try_submit(gpu_job(6, 1h), kBob)), HasSubstr("the limit is"));
}

TEST(Quota, AnExclusiveJobCountsWithAllTheGpusThatItGets) {
  Config config = owned_host();
  config.policy.quota = 2;
  config.partitions[1].policy.outside_quota = false;
  World world(config);
  const JobId whole_host =
      world.submit(with(gpu_job(1, 1h, "lab"), [](JobSpec& spec) { spec.resources.edit().exclusive = true; }));
  const JobId modest = world.submit(gpu_job(1, 1h), kBob);
  world.finish_stopping();
  EXPECT_EQ(world.status(modest), "RUNNING");
  EXPECT_THAT(world.status(whole_host), HasSubstr("PENDING"));
}

TEST(Quota, AGrantProtectsJobsUntilItRunsOut) {
  World world(two_hosts_with([](Policy& policy) { policy.quota = 4; }));
  world.core().put_petition(
      {.id = 1, .state = PetitionState::kGranted, .uid = kAlice.uid, .gpus = 8, .until = world.core().now() + 2h});
  const JobId large = world.submit(gpu_job(8, 24h));
  const JobId bobs = world.submit(gpu_job(1, 1h), kBob);
  restart(world);
  world.pass(2h - 1s);
  EXPECT_EQ(world.status(large), "RUNNING");
  world.pass(1s);
  world.finish_stopping();
  EXPECT_EQ(world.status(bobs), "RUNNING");
}

}  // namespace
}  // namespace muster::test
