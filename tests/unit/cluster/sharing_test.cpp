#include <csignal>

#include "cluster/diagnosis.h"
#include "cluster/lab.h"
#include "scheduler/fair_share.h"

namespace muster::test {
namespace {

using namespace std::chrono_literals;
using std::chrono::days;
using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::SizeIs;

double cpu_hours_of(World& world, const cluster::Caller& user) {
  const cluster::Core& core = world.core();
  const auto& entry = core.state().usage.entries().at({.uid = user.uid});
  return entry.cpu_seconds(core.now(), core.policy().scheduling.half_life) / 3600;
}

void restart(World& world) {
  world.restart_controller();
  for (const HostConfig& host : world.core().config().hosts) world.connect(host.name);
}

Diagnosis why(World& world, JobId job) {
  return diagnose(world.core(), {.id = job}, cluster::Effort::kSuggestions).value();
}

// "2 hours instead of 2 days: 0s"
std::vector<std::string> suggestions_of(const Diagnosis& diagnosis) {
  std::vector<std::string> lines;
  lines.reserve(diagnosis.suggestions.size());
  for (const Suggestion& each : diagnosis.suggestions)
    lines.push_back(each.change + ": " + std::to_string((each.start - diagnosis.time) / 1s) + "s");
  return lines;
}

TEST(FairShare, WhoeverHasUsedLessGoesFirst) {
  World world(owned_host());
  const JobId first = world.submit(gpu_job(4, 10h));
  const JobId alices = world.submit(gpu_job(4, 1h));
  const JobId bobs = world.submit(gpu_job(4, 1h), kBob);
  world.pass(5h);
  world.exit_script(first);
  EXPECT_EQ(world.status(bobs), "RUNNING");
  EXPECT_EQ(world.status(alices), "PENDING Resources");
}

TEST(FairShare, AccountsGetTheClusterInProportionToTheirShares) {
  World world(two_hosts_with([](Policy& policy) {
    policy.accounts = {{.name = "vision", .shares = 3, .members = {"alice"}}, {.name = "speech", .members = {"bob"}}};
  }));
  for (const cluster::Caller& user : {kAlice, kBob}) {
    Submit sweep = gpu_job(1, 1h);
    sweep.array = "1-1000";
    world.submit(sweep, user);
  }
  // Past a day, both backlogs are overdue.
  for (int hour = 0; hour < 40; ++hour) {
    world.pass(1h);
    world.finish_stopping();
  }
  std::map<Uid, double> started;
  for (const auto& [id, job] : world.history()) started[job.uid] += job.start_time ? 1 : 0;
  EXPECT_NEAR(started[kAlice.uid] / started[kBob.uid], 3, 0.3);
}

TEST(FairShare, TheSharesDecideBetweenBacklogsOfShortAndLongJobs) {
  World world;
  for (const auto& [user, limit] : {std::pair(kAlice, 1h), std::pair(kBob, 48h)}) {
    Submit sweep = gpu_job(1, limit);
    sweep.array = "1-5000";
    world.submit(sweep, user);
  }
  for (int hour = 0; hour < 240; ++hour) {
    world.pass(1h);
    world.finish_stopping();
  }
  EXPECT_NEAR(cpu_hours_of(world, kAlice) / cpu_hours_of(world, kBob), 1, 0.4);
}

TEST(FairShare, AFewHugeJobsAreABacklogToo) {
  World world;
  for (int i = 0; i < 16; ++i) world.submit(gpu_job(8, 24h));
  const auto pass_a_day = [&] {
    world.pass(24h);
    world.finish_stopping();
  };
  pass_a_day();
  const JobId newcomer = world.submit(gpu_job(8, 24h), kBob);
  pass_a_day();  // The next of the sixteen had its booking already.
  pass_a_day();
  EXPECT_EQ(world.status(newcomer), "RUNNING");
}

TEST(FairShare, UsageHalvesInAHalfLifeAndSurvivesARestart) {
  World world;
  const JobId job = world.submit(gpu_job(1, 2h));
  world.pass(1h);
  restart(world);
  EXPECT_NEAR(cpu_hours_of(world, kAlice), 17, 0.05);  // A CPU, and a GPU that counts as 16.
  world.exit_script(job);
  world.pass(days(7));
  restart(world);
  EXPECT_NEAR(cpu_hours_of(world, kAlice), 8.5, 0.05);
}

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

TEST(Backfill, WaitingForAJobThatIsSlowToDieSetsNoAlarm) {
  World world;
  world.submit(gpu_job(8, 1h));
  world.submit(with(gpu_job(8, 1h), [](JobSpec& spec) { spec.nice = 1; }));
  world.pass(1h);
  EXPECT_EQ(world.core().turning_point, std::nullopt);
}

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

TEST(Why, SuggestsFewerTasks) {
  World world;
  world.submit({.spec = {.resources = Resources{.tasks = 12}, .time_limit = 1h}});
  const JobId job = world.submit({.spec = {.resources = Resources{.tasks = 8}, .time_limit = 1h}});
  EXPECT_THAT(suggestions_of(why(world, job)), Contains("4 tasks instead of 8: 0s"));
}

TEST(Why, SuggestsAQuotaThatARuleWouldGrant) {
  World world(two_hosts_with([](Policy& policy) {
    policy.quota = 4;
    policy.grant_rules = {{.gpus = 8, .span = 36h}};
  }));
  world.submit(gpu_job(8, 48h), kBob);
  const Diagnosis diagnosis = why(world, world.submit(gpu_job(5, 48h)));
  EXPECT_THAT(diagnosis.suggestions, Contains(::testing::Field(&Suggestion::command, HasSubstr("--gpus 5 --for 36h"))));
}

TEST(Why, NamesTheBookingAndTheLongestTimeThatWouldStartNow) {
  World world;
  world.submit(gpu_job(6, 150min));
  world.submit(gpu_job(8, 1h));
  const Diagnosis diagnosis = why(world, world.submit(gpu_job(1, 48h), kBob));
  EXPECT_EQ(diagnosis.cause,
            "with a time limit of 2 days it would delay job 2, which is booked to start on the same hosts in 2 hours "
            "30 minutes");
  EXPECT_EQ(diagnosis.estimate.value().time, diagnosis.time + 210min);
  EXPECT_THAT(suggestions_of(diagnosis), Contains("2 hours instead of 2 days: 0s"));
}

TEST(Why, NamesTheLimitAndTheJobsThatFillIt) {
  World world(two_hosts_with(
      [](Policy& policy) { policy.limits = {{.per = LimitPer::kUser, .measure = Measure::kGpus, .most = 3}}; }));
  world.submit(gpu_job(2, 1h));
  const Diagnosis diagnosis = why(world, world.submit(gpu_job(2, 1h)));
  EXPECT_THAT(diagnosis.cause, HasSubstr("of which job 1 has 2, and it needs 2 GPUs"));
  EXPECT_THAT(suggestions_of(diagnosis), Contains("1 GPU instead of 2: 0s"));
}

TEST(Why, JudgesAScriptWithoutSubmittingIt) {
  World world;
  world.submit(gpu_job(8, 1h));
  Submit script = gpu_job(1, 1h);
  script.spec.work_dir = "/";
  script.payload.script = "#!/bin/sh";
  const Diagnosis diagnosis = diagnose(world.core(), kBob, script, cluster::Effort::kSuggestions).value();
  EXPECT_EQ(diagnosis.cause, "it needs 1 GPU, and the hosts that could run it have none free");
  EXPECT_EQ(diagnosis.estimate.value().time, diagnosis.time + 1h);
  EXPECT_EQ(world.submit(), JobId{2});
}

}  // namespace
}  // namespace muster::test
