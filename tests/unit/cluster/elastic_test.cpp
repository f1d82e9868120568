#include "model/elastic.h"

#include "cluster/hosts.h"
#include "cluster/lab.h"
#include "cluster/lifecycle.h"
#include "scheduler/quota.h"

namespace muster::test {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;

// Once every job that has been told to stop has done so.
std::vector<std::uint32_t> sizes(World& world, std::initializer_list<JobId> jobs) {
  for (int round = 0; round < 4; ++round) world.finish_stopping();
  std::vector<std::uint32_t> found;
  for (const JobId id : jobs)
    found.push_back(world.status(id) == "RUNNING" ? totals_of(world.stored(id).allocation).gpus : 0);
  return found;
}

TEST(Elastic, StartsOnceItsLeastFitsWithWholeStepsOfWhatIsFree) {
  World world;
  const JobId first = world.submit(gpu_job(1, 1h), kBob);
  const JobId second = world.submit(gpu_job(6, 1h), kBob);
  const JobId job = world.submit(elastic_job(2, 8, 2, 10min));
  EXPECT_THAT(sizes(world, {job}), ElementsAre(0));
  world.exit_script(second);
  EXPECT_THAT(sizes(world, {job}), ElementsAre(6));
  world.exit_script(first);
  world.pass(10min);
  EXPECT_THAT(sizes(world, {job}), ElementsAre(8));
}

TEST(Elastic, ShrinksOnlyAsFarAsIsNeededAndNeverBelowItsLeast) {
  World world;
  const JobId job = world.submit(elastic_job(3, 8));
  const JobId too_large = world.submit(gpu_job(6, 1h), kBob);
  EXPECT_THAT(sizes(world, {job, too_large}), ElementsAre(8, 0));
  const JobId small = world.submit(gpu_job(2, 1h), kBob);
  EXPECT_THAT(sizes(world, {job, too_large, small}), ElementsAre(6, 0, 2));
  EXPECT_EQ(world.stored(job).attempt, 1U);
}

TEST(Elastic, NoJobTakesItsCoreWhileItIsBeingResized) {
  World world;
  const JobId job = world.submit(with(elastic_job(6, 8), [](JobSpec& spec) { spec.nice = 10'000; }));
  Submit sweep = gpu_job(1, 1min);
  sweep.array = "1-20";
  world.submit(sweep, kBob);
  world.end_attempt("n2", world.stored(job).key(), AttemptFate::kEnded, {});
  EXPECT_THAT(sizes(world, {job}), ElementsAre(6));
}

TEST(Elastic, UsesTheGpusOfADistantBookingAndLeavesThemInTime) {
  World world;
  world.submit(gpu_job(2, 5h), kBob);
  const JobId job = world.submit(elastic_job(1, 8));
  const JobId large = world.submit(gpu_job(7, 1h), kBob);
  world.pass(5h - 121s);
  EXPECT_THAT(sizes(world, {job}), ElementsAre(6));
  world.pass(1s);
  EXPECT_THAT(sizes(world, {job}), ElementsAre(1));
  world.pass(120s);
  EXPECT_THAT(sizes(world, {job, large}), ElementsAre(1, 7));
}

TEST(Elastic, LeavesAHostBeforeItsMaintenance) {
  World world(two_hosts_with([](Policy& policy) {
    const TimePoint start = World().core().now() + 2h;
    policy.reservations = {
        {.name = "patching", .hosts = {"n2"}, .start = start, .end = start + 1h, .maintenance = true}};
  }));
  const JobId job = world.submit(elastic_job(1, 8));
  EXPECT_THAT(sizes(world, {job}), ElementsAre(8));
  world.pass(2h - 2min);
  EXPECT_THAT(sizes(world, {job}), ElementsAre(4));
  world.pass(1h + 2min);
  EXPECT_THAT(sizes(world, {job}), ElementsAre(8));
}

TEST(Elastic, GrowsNoMoreOftenThanItsInterval) {
  World world;
  const JobId other = world.submit(gpu_job(4, 1h), kBob);
  const JobId job = world.submit(elastic_job(1, 8, 1, 10min));
  world.exit_script(other);
  world.pass(10min - 1s);
  EXPECT_THAT(sizes(world, {job}), ElementsAre(4));
  world.pass(1s);
  EXPECT_THAT(sizes(world, {job}), ElementsAre(8));
}

TEST(Elastic, SeveralDivideTheSpareGpusByTheirShares) {
  World world(two_hosts_with([](Policy& policy) {
    policy.accounts = {{.name = "vision", .members = {"alice"}}, {.name = "speech", .shares = 2, .members = {"bob"}}};
  }));
  const JobId alices = world.submit(elastic_job(1, 8));
  const JobId bobs = world.submit(elastic_job(1, 8), kBob);
  EXPECT_THAT(sizes(world, {alices, bobs}), ElementsAre(3, 5));
  world.pass(10h);
  EXPECT_THAT(sizes(world, {alices, bobs}), ElementsAre(3, 5));
  EXPECT_EQ(world.stored(alices).attempt + world.stored(bobs).attempt, 1U);
}

TEST(Elastic, OneGivesUpGpusForAnotherThatStartedSmall) {
  World world;
  const JobId first = world.submit(elastic_job(1, 7));
  const JobId second = world.submit(elastic_job(1, 8), kBob);
  EXPECT_THAT(sizes(world, {first, second}), ElementsAre(4, 4));
}

TEST(Elastic, KeepsWithinLimitsAndShrinksUnderThemButNeedsNoQuotaToGrow) {
  World world(two_hosts_with([](Policy& policy) {
    policy.quota = 4;
    policy.limits = {{.per = LimitPer::kUser, .measure = Measure::kGpus, .most = 6}};
  }));
  const JobId job = world.submit(elastic_job(2, 8));
  EXPECT_THAT(sizes(world, {job}), ElementsAre(6));
  const JobId own = world.submit(gpu_job(2, 1h));
  const JobId bobs = world.submit(gpu_job(4, 1h), kBob);
  EXPECT_THAT(sizes(world, {job, own, bobs}), ElementsAre(2, 2, 4));
  EXPECT_NE(world.stored(job).elastic->last_gpus, 0U);  // It was resized, and not preempted.
}

TEST(Elastic, ItsTimeLimitCountsAllItsSizes) {
  World world;
  const JobId job = world.submit(elastic_job(1, 8));
  world.pass(20h);
  world.submit(gpu_job(4, 24h), kBob);
  EXPECT_THAT(sizes(world, {job}), ElementsAre(4));
  world.pass(4h);
  world.finish_stopping();
  EXPECT_EQ(world.status(job), "TIMEOUT");
}

TEST(Elastic, ANewTimeLimitCountsItsEarlierSizesToo) {
  World world;
  const JobId job = world.submit(elastic_job(1, 8));
  world.pass(20h);
  ASSERT_TRUE(world.act({job}, ResizeJob{4}));
  world.finish_stopping();
  ASSERT_TRUE(world.act({job}, EditJob{{{.key = "TimeLimit", .value = "+60"}}}));
  EXPECT_EQ(world.stored(job).time_limit, 5h);
  EXPECT_EQ(world.stored(job).spec->time_limit, 25h);
}

TEST(Elastic, ADeadlineThatItCanStillMeetDoesNotEndItAtAResize) {
  World world;
  const JobId job =
      world.submit(with(elastic_job(1, 8), [&](JobSpec& spec) { spec.deadline = world.core().now() + 25h; }));
  world.pass(20h);
  ASSERT_TRUE(world.act({job}, ResizeJob{4}));
  EXPECT_THAT(sizes(world, {job}), ElementsAre(4));
}

TEST(Elastic, ASizeChosenByHandGoesWithTheRangeThatItWasIn) {
  World world;
  Submit held = elastic_job(2, 8, 2);
  held.hold = true;
  const JobId job = world.submit(held);
  ASSERT_TRUE(world.act({job}, ResizeJob{2}));
  ASSERT_TRUE(world.act({job}, EditJob{{{.key = "TresPerJob", .value = "4"}}}));
  ASSERT_TRUE(world.act({job}, ReleaseJob{}));
  EXPECT_THAT(sizes(world, {job}), ElementsAre(8));
}

TEST(Elastic, OneThatCouldNotStartAgainIsLeftAsItIs) {
  World world;
  const JobId job = world.submit(elastic_job(2, 8));
  const auto set_n1 = [&](Service service) {
    EXPECT_TRUE(set_host_service(world.core(), kAdmin, {.hosts = "n1", .service = service, .reason = "a fan"}));
    world.settle();
  };
  set_n1(Service::kDrain);
  const JobId other = world.submit(gpu_job(4, 1h), kBob);
  EXPECT_THAT(sizes(world, {job, other}), ElementsAre(8, 0));
  set_n1(Service::kUp);
  EXPECT_THAT(sizes(world, {job, other}), ElementsAre(4, 4));
}

TEST(Elastic, AResizeThatUsesUpItsTimeIsATimeout) {
  World world;
  const JobId job = world.submit(elastic_job(1, 8));
  world.pass(24h - 1min);
  world.submit(gpu_job(4, 1h), kBob);
  world.pass(1min);
  world.finish_stopping();
  EXPECT_EQ(world.status(job), "TIMEOUT");
}

TEST(Elastic, AFailureThatALostHostExplainsIsAResize) {
  World world;
  const JobId job = world.submit(elastic_job(1, 8));
  world.disconnect("n2");
  world.exit_script(job, 1);
  world.pass(world.core().settings().host_lost_wait);
  EXPECT_THAT(sizes(world, {job}), ElementsAre(4));
}

TEST(Elastic, AResizeCostsAJobNoPlaceInItsOwnersQuota) {
  World world(two_hosts_with([](Policy& policy) { policy.quota = 2; }));
  const JobId first = world.submit(elastic_job(2, 8));
  world.pass(1min);
  const JobId second = world.submit(gpu_job(2, 1h));
  const auto beyond = [&] { return quota_use(world.core().state(), kAlice.uid, world.core().now()).jobs_beyond; };
  ASSERT_THAT(sizes(world, {first, second}), ElementsAre(6, 2));
  EXPECT_THAT(beyond(), ElementsAre(second));

  world.pass(1min);
  ASSERT_TRUE(world.act({first}, ResizeJob{4}));
  ASSERT_EQ(world.stored(first).state, JobState::kCompleting);
  EXPECT_THAT(beyond(), ElementsAre(second));
  ASSERT_THAT(sizes(world, {first, second}), ElementsAre(4, 2));
  EXPECT_THAT(beyond(), ElementsAre(second));
}

TEST(Elastic, AFailedDeviceIsAResize) {
  World world;
  const JobId job = world.submit(elastic_job(2, 8));
  world.submit(gpu_job(8, 1h), kBob);
  cluster::fail_for_device(world.core(), job, "GPU 0 has failed");
  world.settle();
  EXPECT_THAT(sizes(world, {job}), ElementsAre(8));
  EXPECT_TRUE(world.stored(job).resumed);
}

TEST(Elastic, ACancellationInMidResizeIsFinal) {
  World world;
  const JobId job = world.submit(elastic_job(1, 8));
  world.submit(gpu_job(4, 1h), kBob);
  ASSERT_TRUE(world.act({job}, CancelJob{}));
  world.finish_stopping();
  EXPECT_EQ(world.status(job), "CANCELLED");
}

TEST(Elastic, ARestartOfTheControllerResizesNothing) {
  World world;
  const JobId first = world.submit(elastic_job(1, 8));
  const JobId second = world.submit(elastic_job(1, 8), kBob);
  ASSERT_THAT(sizes(world, {first, second}), ElementsAre(4, 4));
  const std::uint32_t attempts = world.stored(first).attempt + world.stored(second).attempt;
  world.restart_controller();
  for (const char* host : {"n1", "n2"}) world.connect(host);
  EXPECT_THAT(sizes(world, {first, second}), ElementsAre(4, 4));
  EXPECT_EQ(world.stored(first).attempt + world.stored(second).attempt, attempts);
}

}  // namespace
}  // namespace muster::test
