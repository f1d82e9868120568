#include <csignal>

#include "cluster/hosts.h"
#include "cluster/job_actions.h"
#include "cluster/steps.h"
#include "cluster/views.h"
#include "cluster/world.h"

namespace muster::test {
namespace {

using namespace std::chrono_literals;
using ::testing::HasSubstr;
using ::testing::SizeIs;
using ::testing::StartsWith;

Submit asking(Resources resources) { return {.spec = {.resources = std::move(resources)}}; }
Submit after(const std::string& kind, JobId job, const std::string& more = "") {
  return {.dependency = kind + ":" + format_job_ref({job}) + more};
}
EditJob edit(const char* key, std::string value) { return {.edits = {{.key = key, .value = std::move(value)}}}; }

TEST(Queue, LikeSubmissionsShareASpecUntilOneIsEdited) {
  World world;
  const JobId first = world.submit({.spec = {.comment = "sweep"}, .hold = true});
  const JobId second = world.submit({.spec = {.comment = "sweep"}, .hold = true});
  const JobId other = world.submit({.spec = {.comment = "other"}, .hold = true});
  EXPECT_EQ(world.core().job(first).spec, world.core().job(second).spec);
  EXPECT_EQ(world.stored(other).spec->comment.str(), "other");
  ASSERT_TRUE(world.act({second}, EditJob{{{.key = "Comment", .value = "mine"}}}));
  EXPECT_EQ(world.stored(first).spec->comment.str(), "sweep");
  EXPECT_EQ(world.stored(second).spec->comment.str(), "mine");
}

TEST(Queue, ALargeJobIsNotStarvedBySmallOnes) {
  World world;
  const JobId small = world.submit();
  const JobId large = world.submit(asking({.min_nodes = 2, .exclusive = true}));
  world.pass(1s);  // From now on, a job with the same limit as the first would outlast it.
  const JobId later = world.submit();
  EXPECT_EQ(world.status(large), "PENDING Resources");
  EXPECT_EQ(world.status(later), "PENDING Priority");
  world.exit_script(small);
  EXPECT_EQ(world.status(large), "RUNNING");
  EXPECT_EQ(world.status(later), "PENDING Resources");
}

TEST(Queue, AJobThatWaitsForGpusLeavesTheCpusToOthers) {
  World world;
  world.submit(asking({.devices = gpus(8, DeviceScope::kPerJob)}));
  EXPECT_EQ(world.status(world.submit(asking({.devices = gpus(1)}))), "PENDING Resources");
  EXPECT_EQ(world.status(world.submit(asking({.cpus_per_task = 6}))), "RUNNING");
}

TEST(Queue, AJobThatNeedsADrainedHostHoldsNobodyUp) {
  World world;
  ASSERT_TRUE(set_host_service(world.core(), kAdmin, {.hosts = "n2", .service = Service::kDrain, .reason = "fan"}));
  EXPECT_EQ(world.status(world.submit(asking({.min_nodes = 2, .exclusive = true}))), "PENDING ReqNodeNotAvail");
  EXPECT_EQ(world.status(world.submit()), "RUNNING");
}

TEST(Time, WarnsOnceAndThenEndsAJobAtItsLimit) {
  World world;
  const JobId job = world.submit({.spec = {.time_limit = 10min, .warning = Warning{.signal = SIGUSR1, .before = 90s}}});
  world.pass(509s);
  EXPECT_THAT(world.agent("n1").signals, SizeIs(0));
  world.pass(90s);
  EXPECT_THAT(world.agent("n1").signals, SizeIs(1));
  EXPECT_EQ(world.status(job), "RUNNING");
  world.pass(1s);
  world.finish_stopping();
  EXPECT_EQ(world.status(job), "TIMEOUT");
}

TEST(Time, AScriptThatEndedInTimeWhileItsHostWasAwayDidNotTimeOut) {
  World world;
  const JobId job = world.submit({.spec = {.time_limit = 1min}});
  world.disconnect("n1");
  world.exit_script(job);
  world.pass(2min);
  world.connect("n1");
  EXPECT_EQ(world.status(job), "COMPLETED");
}

TEST(Time, BeginAndDeadlineArrive) {
  World world;
  const TimePoint start = world.core().now();
  const JobId early = world.submit({.spec = {.begin = start + 1h}});
  const JobId late = world.submit({.spec = {.time_limit = 30min, .deadline = start + 1h}, .hold = true});
  world.pass(30min);
  EXPECT_EQ(world.status(early), "PENDING BeginTime");
  EXPECT_EQ(world.status(late), "PENDING JobHeldUser");
  world.pass(30min);
  EXPECT_EQ(world.status(early), "RUNNING");
  EXPECT_EQ(world.status(late), "DEADLINE");
}

TEST(Suspend, StopsTheClockAndLendsOutTheCpus) {
  World world;
  const Resources host{.cpus_per_task = 8, .required_hosts = "n1"};
  const JobId job = world.submit({.spec = {.resources = host, .time_limit = 1min}});
  const JobId guest = world.submit(asking(host));
  ASSERT_TRUE(world.act({job}, SuspendJob{}));
  EXPECT_EQ(world.status(guest), "RUNNING");
  EXPECT_THAT(refusal(world.act({job}, SignalJob{.signal = SIGCONT}, kAlice)), HasSubstr("suspended"));
  EXPECT_THAT(refusal(world.act({job}, ResumeJob{})), StartsWith("Requested nodes are busy"));
  world.pass(1h);
  world.exit_script(guest);
  ASSERT_TRUE(world.act({job}, ResumeJob{}));
  world.pass(59s);
  EXPECT_EQ(world.status(job), "RUNNING");
}

TEST(Dependencies, AfterWaitsItsDelayEvenOnceTheOtherJobIsRetired) {
  World world;
  const JobId first = world.submit();
  const JobId second = world.submit(after("after", first, "+20"));
  world.exit_script(first);
  world.pass(19min);
  EXPECT_EQ(world.core().state().find(first), nullptr);
  EXPECT_EQ(world.status(second), "PENDING Dependency");
  world.pass(1min);
  EXPECT_EQ(world.status(second), "RUNNING");
}

TEST(Dependencies, AFailedOneRecoversIfTheOtherJobIsRequeuedAndSucceeds) {
  World world;
  const JobId first = world.submit();
  const JobId second = world.submit(after("afterok", first));
  world.exit_script(first, 1);
  EXPECT_EQ(world.status(second), "PENDING DependencyNeverSatisfied");
  ASSERT_TRUE(world.act({first}, RequeueJob{}));
  world.exit_script(first);
  EXPECT_EQ(world.status(second), "RUNNING");
}

TEST(Dependencies, AnOwnersFirstSingletonWaitsForEarlierNamesakesAlone) {
  World world;
  const JobId running = world.submit({.spec = {.name = "fit"}});
  const JobId held = world.submit({.spec = {.name = "fit"}, .hold = true});
  world.submit({.spec = {.name = "other"}, .hold = true});
  world.submit({.spec = {.name = "fit"}, .hold = true}, kBob);
  const JobId singleton = world.submit({.spec = {.name = "fit"}, .dependency = "singleton"});
  world.exit_script(running);
  EXPECT_EQ(world.status(singleton), "PENDING Dependency");
  ASSERT_TRUE(world.act({held}, ReleaseJob{}));
  world.exit_script(held);
  EXPECT_EQ(world.status(singleton), "RUNNING");
}

TEST(Dependencies, ASingletonIsFreedEvenIfAnotherTaskOfItsArrayIsFirstInLine) {
  World world;
  const JobId first = world.submit();
  const JobId array = world.submit({.array = "1-2", .hold = true});
  ASSERT_TRUE(world.act({array, IndexSet(2)}, edit("Dependency", "singleton")));
  ASSERT_TRUE(world.act({array, IndexSet(2)}, ReleaseJob{}));
  const JobId task = world.core().state().find_task(array, 2)->id;
  EXPECT_EQ(world.status(task), "PENDING Dependency");
  world.exit_script(first);
  EXPECT_EQ(world.status(task), "RUNNING");
}

TEST(Dependencies, ACycleAndAnUnknownJobAreRefused) {
  World world;
  const JobId first = world.submit({.hold = true});
  const JobId second = world.submit(after("afterok", first));
  EXPECT_THAT(refusal(world.act({first}, edit("Dependency", after("afterany", second).dependency))),
              StartsWith("Circular"));
  EXPECT_THAT(refusal(world.try_submit(after("afterok", JobId{99}))), HasSubstr("there is no job 99"));
}

TEST(Dependencies, OneTaskMayWaitForAnotherOfItsArray) {
  World world;
  const JobId array = world.submit({.array = "1-3", .hold = true});
  EXPECT_TRUE(world.act({array, IndexSet(3)}, edit("Dependency", "afterok:1_1")));
  EXPECT_THAT(refusal(world.act({array, IndexSet(1)}, edit("Dependency", "afterok:1_3"))), StartsWith("Circular"));
}

TEST(Dependencies, ARecalledJobCannotRunAgain) {
  World world;
  const JobId job = world.submit();
  world.exit_script(job);
  world.pass(1h);
  world.core().recall({world.stored(job)});
  EXPECT_THAT(refusal(world.act({job}, RequeueJob{})), StartsWith("Invalid job id"));
  EXPECT_EQ(world.core().state().find(job), nullptr);
}

TEST(Steps, ARepeatedRequestGivesTheSameStepAndOnlyToTheOwnerOrRoot) {
  World world;
  const CreateStep request{.job = {world.submit()}, .spec = {.token = 7}};
  EXPECT_THAT(refusal(create_step(world.core(), {.uid = 5, .admin = true}, request)), HasSubstr("owner and root"));
  EXPECT_EQ(create_step(world.core(), kAlice, request).value().step.id, StepId{0});
  EXPECT_EQ(create_step(world.core(), kAlice, request).value().step.id, StepId{0});
}

TEST(Queue, TopMovesOnlyTheOwnersOtherJobsBackAndNeedsAJobThatIsNotHeld) {
  World world;
  world.submit(asking({.min_nodes = 2, .exclusive = true}));
  const JobId first = world.submit();
  const JobId of_bob = world.submit({}, kBob);
  const JobId last = world.submit();
  EXPECT_THAT(refusal(world.act({world.submit({.hold = true})}, PromoteJob{}, kAlice)), StartsWith("Job is held"));
  ASSERT_TRUE(world.act({last}, PromoteJob{}, kAlice));
  EXPECT_GT(world.stored(first).spec->nice, 0);
  EXPECT_EQ(world.stored(of_bob).spec->nice, 0);
  EXPECT_EQ(world.status(of_bob), "PENDING Resources");
}

TEST(Edits, OfARunningJobKeepItsTrueTimes) {
  World world;
  const JobId job =
      world.submit({.spec = {.time_limit = 1h, .time_min = 1min, .deadline = world.core().now() + 10min}});
  world.pass(5min);
  EXPECT_TRUE(world.act({job}, edit("Comment", "hi"), kAlice));
  ASSERT_TRUE(world.act({job}, edit("TimeLimit", "1"), kAlice));
  world.finish_stopping();
  EXPECT_EQ(world.status(job), "TIMEOUT");
  EXPECT_EQ(world.stored(job).elapsed(world.core().now()), 5min);
}

TEST(LostHosts, RequeuesByTheOwnerDoNotUseUpAJobsChances) {
  World world;
  const JobId job = world.submit();
  for (int i = 0; i < 25; ++i) {
    ASSERT_TRUE(world.act({job}, RequeueJob{}));
    world.finish_stopping();
  }
  while (world.status(job) == "RUNNING") {
    world.end_attempt("n1", world.stored(job).key(), AttemptFate::kLost, {});
    world.settle();
  }
  EXPECT_EQ(world.status(job), "NODE_FAIL");
  EXPECT_EQ(world.stored(job).attempt, 25 + 20);
}

TEST(Arrays, CostOneRecordUntilTheirTasksStart) {
  World world;
  const JobId array = world.submit({.array = "0-100000%3"});
  EXPECT_THAT(world.history(), SizeIs(4));
  EXPECT_EQ(display_id(world.stored(array)), "1_[3-100000%3]");
  ASSERT_TRUE(world.act({array, *IndexSet::parse("10-99999")}, CancelJob{}));
  EXPECT_THAT(world.history(), SizeIs(5));
  EXPECT_EQ(display_id(world.stored(array)), "1_[3-9,100000%3]");
}

TEST(Arrays, AftercorrFollowsEachTaskIncludingThoseAlreadyEnded) {
  World world;
  const JobId first = world.submit({.array = "1-3"});
  const auto task = [&](JobId array, std::uint32_t index) { return world.core().state().find_task(array, index)->id; };
  world.exit_script(task(first, 2));
  const JobId second = world.submit({.array = "1-3", .dependency = "aftercorr:1"});
  world.exit_script(task(first, 3), 1);
  EXPECT_EQ(world.status(task(second, 1)), "PENDING Dependency");
  EXPECT_EQ(world.status(task(second, 2)), "RUNNING");
  EXPECT_EQ(world.status(task(second, 3)), "PENDING DependencyNeverSatisfied");
}

TEST(Access, OnlyTheOwnerAndAdminsChangeAJob) {
  World world;
  const JobId job = world.submit({.spec = {.time_limit = 1h}});
  for (const JobAction& action :
       std::vector<JobAction>{CancelJob{}, SignalJob{.signal = SIGUSR1}, HoldJob{}, ReleaseJob{}, RequeueJob{},
                              PromoteJob{}, edit("Comment", "x")}) {
    EXPECT_THAT(refusal(world.act({job}, action, kBob)), StartsWith("Access/permission denied")) << action.index();
  }
  for (const JobAction& action :
       std::vector<JobAction>{SuspendJob{}, edit("TimeLimit", "+1"), edit("Nice", "-1"), edit("Priority", "2000000")}) {
    EXPECT_THAT(refusal(world.act({job}, action, kAlice)), HasSubstr("only an admin")) << action.index();
  }
  ASSERT_TRUE(world.act({job}, HoldJob{}, kAdmin));
  ASSERT_TRUE(world.act({job}, HoldJob{.as_user = true}, kAlice));
  EXPECT_THAT(refusal(world.act({job}, ReleaseJob{}, kAlice)), HasSubstr("only an admin"));
  EXPECT_THAT(refusal(world.try_submit({.as_user = 0}, kAlice)), HasSubstr("only root"));
}

TEST(Edits, ARefusedOneChangesNothing) {
  World world;
  const JobId job = world.submit({.array = "1-3", .hold = true});
  const EditJob both{.edits = {{.key = "Comment", .value = "new"}, {.key = "NumNodes", .value = "3"}}};
  EXPECT_THAT(refusal(world.act({job, IndexSet(2)}, both)), StartsWith("Node count specification invalid"));
  EXPECT_THAT(refusal(world.act({job}, edit("TimeLimit", "3-0"), kAlice)),
              StartsWith("Requested time limit is invalid"));
  EXPECT_THAT(world.history(), SizeIs(1));
  EXPECT_EQ(world.stored(job).spec->comment.str(), "");
}

TEST(LostHosts, JobsAreGivenUpAfterTheWaitAndTheirOldAttemptsKilledFirst) {
  World world;
  const JobId again = world.submit(asking({.required_hosts = "n1"}));
  const JobId once = world.submit({.spec = {.resources = Resources{.required_hosts = "n1"}, .requeue = false}});
  world.disconnect("n1");
  world.pass(299s);
  EXPECT_EQ(world.status(again), "RUNNING");
  world.pass(1s);
  EXPECT_EQ(world.status(once), "NODE_FAIL");
  world.connect("n1");
  EXPECT_THAT(world.agent("n1").stopping, SizeIs(2));
  EXPECT_EQ(world.status(again), "PENDING ReqNodeNotAvail");
  world.finish_stopping();
  EXPECT_EQ(world.status(again), "RUNNING");
  EXPECT_EQ(world.stored(again).attempt, 1);
}

TEST(LostHosts, ARecordThatOutlastsARebootAndIsThenDroppedIsNotLaunchedAgain) {
  World world;
  const JobId job = world.submit(asking({.required_hosts = "n1"}));
  world.reboot("n1");
  world.agent("n1").running.insert(world.stored(job).key());
  world.connect("n1");
  const JobId later = world.submit(asking({.required_hosts = "n1"}));
  EXPECT_THAT(world.status(later), StartsWith("PENDING"));
  world.agent("n1").running.clear();
  world.restart_controller();
  world.connect("n1");
  EXPECT_EQ(world.repeated_launches(), 0);
  EXPECT_EQ(world.stored(job).attempt, 1);
  EXPECT_EQ(world.status(later), "RUNNING");
}

TEST(LostHosts, OnceTheAttemptsFromBeforeARebootHaveEndedALaunchThatWentAstrayIsSentAgain) {
  World world;
  const JobId before = world.submit(asking({.required_hosts = "n1"}));
  world.reboot("n1");
  world.end_attempt("n1", world.stored(before).key(), AttemptFate::kEnded, {.code = 3});
  world.connect("n1");
  EXPECT_EQ(world.stored(before).exit.code, 3);
  const JobId after_it = world.submit(asking({.required_hosts = "n1"}));
  world.disconnect("n1");
  world.agent("n1").running.clear();
  world.connect("n1");
  EXPECT_EQ(world.status(after_it), "RUNNING");
  EXPECT_EQ(world.stored(after_it).attempt, 0);
}

TEST(Cancelling, EverythingLeavesNoTaskThatWaitedForAPartner) {
  World world;
  const JobId first = world.submit({.array = "0-4", .hold = true});
  ASSERT_TRUE(world.act({.id = first, .tasks = IndexSet(4)}, EditJob{{{"Name", "apart"}}}));
  world.submit({.array = "0-4", .dependency = "aftercorr:" + format_job_ref({first})});
  ASSERT_TRUE(change_jobs(world.core(), kAdmin, {.action = CancelJob{}}));
  world.settle();
  for (const auto& [id, job] : world.core().state().jobs())
    EXPECT_EQ(job.state, JobState::kCancelled) << display_id(job);
}

TEST(Listings, ComeInPagesThatTogetherHoldEveryJobOnce) {
  World world;
  for (int i = 0; i < 2000; ++i) world.submit({.hold = true});
  std::vector<JobId> seen;
  int pages = 0;
  for (std::optional<JobId> cursor = JobId{}; cursor; ++pages) {
    const JobPage page = list_jobs(world.core(), {.after = *cursor});
    for (const JobView& view : page.jobs) seen.push_back(view.job.id);
    cursor = page.more_after;
  }
  EXPECT_GT(pages, 1);
  EXPECT_THAT(seen, SizeIs(2000));
  EXPECT_EQ(std::ranges::adjacent_find(seen, std::greater_equal{}), seen.end());
}

}  // namespace
}  // namespace muster::test
