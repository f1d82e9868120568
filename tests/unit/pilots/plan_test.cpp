#include "pilots/plan.h"

#include <gmock/gmock.h>

#include "cluster/advance.h"
#include "cluster/hosts.h"
#include "cluster/pilots.h"
#include "cluster/submit.h"
#include "model/config_file.h"
#include "model/pilot_rules.h"
#include "support/sample_cluster.h"

namespace muster::pilots {
namespace {

using std::chrono::minutes;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

constexpr const char* kSite = R"(
[network]
address = "login"
[[partitions]]
name = "s"
pilots = { cpus = 4, gpus = 2, time = "1h", most = 3 }
)";

class Plan : public testing::Test {
 public:
  void configure(const std::string& more) { core.reconfigure(parse_config(kSite + more, "muster.toml", {}).value()); }

  Result<Submitted> try_submit(Resources resources, std::string array = {}, std::optional<Seconds> limit = {}) {
    Submit request{.spec = {.resources = std::move(resources), .time_limit = limit}, .array = std::move(array)};
    request.spec.name = "job";
    request.spec.work_dir = "/";
    request.payload.script = "#!/bin/sh\n";
    Result<Submitted> submitted = cluster::submit(core, {.uid = 1001}, std::move(request));
    advance(core);
    return submitted;
  }
  JobId submit(Resources resources = {}, std::string array = {}, std::optional<Seconds> limit = {}) {
    return try_submit(std::move(resources), std::move(array), limit).value().job;
  }

  // It runs if it has a time.
  void add_pilot(const std::string& host, std::optional<Seconds> time = {}) {
    Pilot pilot{.partition = "s", .state = PilotState::kQueued, .size = terms().size_of_pilot(host.contains("gpu"))};
    if (time) {
      pilot.state = PilotState::kRunning;
      pilot.ends = core.now() + *time;
    }
    core.put_member({.name = host, .pilot = pilot});
    if (time) agent_connected(core, {.host = host}).value();
    advance(core);
  }

  [[nodiscard]] PilotPlan plan(const std::set<std::string>& overstayed = {}, bool may_ask_for_gpus = true) const {
    std::vector<Berth> berths;
    for (const bool with_gpus : {true, false}) {
      for (const std::string& host : terms().hosts(with_gpus)) {
        Berth& berth = berths.emplace_back(Berth{.fresh = terms().empty_host(host, with_gpus),
                                                 .overstayed = overstayed.contains(host),
                                                 .may_ask = !with_gpus || may_ask_for_gpus});
        const Pilot* pilot = pilot_on(core, host);
        if (pilot == nullptr) continue;
        berth.phase = pilot->ends ? Berth::Phase::kRunning : Berth::Phase::kQueued;
        berth.until = pilot->ends.value_or(TimePoint{}) - kPilotMargin;
      }
    }
    return plan_pilots(core.state(), core.inventory().partitions().front(), berths, core.now());
  }

  [[nodiscard]] const PilotTerms& terms() const { return core.config().pilots->partitions.front(); }

  cluster::Core core{parse_config(kSite, "muster.toml", {}).value(), {}, TimePoint{Seconds{1'800'000'000}}};
};

TEST_F(Plan, AsksForAsManyAsHoldTheWorkUpToTheMost) {
  EXPECT_THAT(plan().ask, IsEmpty());
  submit({}, "1-4");
  EXPECT_THAT(plan().ask, ElementsAre("s-cpu1"));
  submit();
  EXPECT_THAT(plan().ask, ElementsAre("s-cpu1", "s-cpu2"));
  submit({}, "1-10000");
  EXPECT_THAT(plan().ask, ElementsAre("s-cpu1", "s-cpu2", "s-cpu3"));
}

TEST_F(Plan, CountsOnQueuedPilots) {
  add_pilot("s-cpu2");
  submit({}, "1-5");
  EXPECT_THAT(plan().ask, ElementsAre("s-cpu1"));
  EXPECT_THAT(plan().needed, ElementsAre("s-cpu2"));
}

TEST_F(Plan, AsksForNoneThatAThrottleOrALimitWouldLeaveIdle) {
  submit({}, "1-100%4");
  EXPECT_THAT(plan().ask, SizeIs(1));
  configure("[limits]\nuser = { jobs = 8 }\n");
  submit({}, "1-100");
  EXPECT_THAT(plan().ask, SizeIs(2));
}

TEST_F(Plan, AsksForGpusOnlyForWorkThatNeedsThemAndForThatFirst) {
  submit({}, "1-100");
  submit({.devices = test::gpus(1)}, "1-2");
  EXPECT_THAT(plan().ask, ElementsAre("s-cpu1", "s-cpu2", "s-gpu1"));
  EXPECT_THAT(plan({}, false).ask, ElementsAre("s-cpu1", "s-cpu2", "s-cpu3"));
}

TEST_F(Plan, OtherWorkDoesNotWaitForAQueuedPilotWithGpus) {
  add_pilot("s-gpu1");
  submit();
  EXPECT_THAT(plan().ask, ElementsAre("s-cpu1"));
  EXPECT_THAT(plan({"s-gpu1"}).release, ElementsAre("s-gpu1"));
}

TEST_F(Plan, OlderWorkLeavesAPilotWithGpusToTheJobThatNeedsThem) {
  const JobId older = submit({}, "1-100");
  const JobId job = submit({.devices = test::gpus(1)});
  add_pilot("s-gpu1", minutes{60});
  EXPECT_EQ(core.job(job).state, JobState::kRunning);
  EXPECT_EQ(core.state().find_array(older)->running, 0);
  EXPECT_THAT(plan({"s-gpu1"}).needed, ElementsAre("s-gpu1"));
  EXPECT_THAT(plan().ask, ElementsAre("s-cpu1", "s-cpu2"));
}

TEST_F(Plan, AnIdlePilotWithGpusMakesWayForOtherWork) {
  add_pilot("s-gpu1", minutes{60});
  submit({}, "1-8");
  EXPECT_THAT(plan().release, IsEmpty());
  submit();
  EXPECT_THAT(plan().release, ElementsAre("s-gpu1"));
}

TEST_F(Plan, KeepsAnIdlePilotUntilItHasOverstayedOrIsInTheWay) {
  for (const char* host : {"s-cpu1", "s-cpu2"}) add_pilot(host, minutes{60});
  add_pilot("s-cpu3", minutes{30});
  EXPECT_THAT(plan().release, IsEmpty());
  EXPECT_THAT(plan({"s-cpu2"}).release, ElementsAre("s-cpu2"));
  submit({.devices = test::gpus(1)});
  EXPECT_THAT(plan().release, ElementsAre("s-cpu3"));
  EXPECT_THAT(plan().ask, IsEmpty()) << "until the site has cancelled the other";
}

TEST_F(Plan, KeepsAnIdlePilotForAJobThatWaitsForASecond) {
  add_pilot("s-cpu3", minutes{60});
  submit({.min_nodes = 2, .max_nodes = 2});
  const PilotPlan planned = plan({"s-cpu3"});
  EXPECT_THAT(planned.ask, ElementsAre("s-cpu1"));
  EXPECT_THAT(planned.release, IsEmpty());
}

TEST_F(Plan, ReplacesAPilotThatTheWaitingWorkWouldOutlast) {
  add_pilot("s-cpu1", minutes{20});
  const JobId job = submit({}, "", minutes{20});
  EXPECT_EQ(core.job(job).state, JobState::kPending);
  EXPECT_THAT(plan().outgrown, ElementsAre("s-cpu1"));
  EXPECT_THAT(plan().ask, ElementsAre("s-cpu2"));

  EXPECT_EQ(core.job(submit({}, "", minutes{19})).state, JobState::kRunning);
  EXPECT_THAT(plan().release, IsEmpty());
  EXPECT_THAT(plan().ask, ElementsAre("s-cpu2"));
}

TEST_F(Plan, AsksForTheHostThatAJobNames) {
  submit({.required_hosts = "s-cpu3"});
  EXPECT_THAT(plan().ask, ElementsAre("s-cpu3"));
}

TEST_F(Plan, AsksForNoneWhileThePartitionIsDown) {
  submit();
  core.set_partition_status({.name = "s", .state = PartitionState::kDown});
  EXPECT_THAT(plan().ask, IsEmpty());
}

TEST_F(Plan, AJobThatNoPilotsWouldHoldIsRefused) {
  EXPECT_THAT(test::refusal(try_submit({.cpus_per_task = 5})), HasSubstr("s-cpu[1-3] (4 CPUs, 8000M)"));
  EXPECT_THAT(test::refusal(try_submit({.required_hosts = "s-gpu1"})), HasSubstr("only jobs that ask for GPUs"));
  EXPECT_THAT(test::refusal(try_submit({.tasks = 13})), HasSubstr("3 may run at once"));
  EXPECT_THAT(test::refusal(try_submit({}, "", minutes{56})), HasSubstr("55:00"));
  EXPECT_EQ(core.job(submit({.tasks = 12})).time_limit, minutes{30});
}

TEST_F(Plan, AnEndedPilotsJobsAreRequeuedAndItsKeyIsRevoked) {
  add_pilot("s-cpu1", minutes{60});
  const JobId job = submit();
  Pilot pilot = *pilot_on(core, "s-cpu1");
  pilot.state = PilotState::kEnded;
  put_pilot(core, "s-cpu1", pilot);
  advance(core);
  EXPECT_EQ(core.job(job).state, JobState::kPending);
  EXPECT_EQ(core.job(job).attempt, 1);
  EXPECT_EQ(core.find_member("s-cpu1"), nullptr);
  EXPECT_THAT(plan().ask, ElementsAre("s-cpu1"));
}

TEST_F(Plan, APilotHasEachGpuThatItsAgentFindsOnce) {
  add_pilot("s-gpu1", minutes{60});
  for (const std::size_t count : {2, 3}) {
    DevicesFound found;
    for (std::size_t index = 0; index < count; ++index)
      found.devices.push_back({.id = "gpu" + std::to_string(index), .kind = std::string(kGpu)});
    agent_reported(core, "s-gpu1", found);
    EXPECT_THAT(core.inventory().find_host("s-gpu1")->config.devices, SizeIs(count));
  }
}

TEST(PilotRules, MistakesAreRefusedWithTheirLine) {
  const auto refusal = [](const std::string& keys) {
    return test::refusal(parse_config("[network]\naddress = \"a\"\n[[partitions]]\nname = \"s\"\n" + keys, "f", {}));
  };
  EXPECT_EQ(refusal("pilots = {}"), "accepted");
  EXPECT_THAT(refusal("pilots = { most = 101 }"), HasSubstr("line 5: a partition may have 100 pilots"));
  EXPECT_THAT(refusal("pilots = { time = \"1m\" }"), HasSubstr("2 minutes or more"));
  EXPECT_THAT(refusal("pilots = { gpu_type = \"a100\" }"), HasSubstr("give gpus too"));
  EXPECT_THAT(refusal("pilots = { options = [\"--array=1-9\"] }"), HasSubstr("Muster sets --array"));
  EXPECT_THAT(refusal("pilots = { options = [\"job.sh\"] }"), HasSubstr("not a long option"));
  EXPECT_THAT(refusal("pilots = {}\nmax_time = \"4h\""), HasSubstr("over the 3:55:00"));
  EXPECT_THAT(refusal("pilots = {}\nhosts = \"n1\""), HasSubstr("either hosts or pilots"));
  EXPECT_THAT(refusal("pilots = {}\n[[hosts]]\nnames = \"s-cpu2\""), HasSubstr("cannot have the name s-cpu2"));
  EXPECT_THAT(test::refusal(parse_config("[[partitions]]\nname = \"s\"\npilots = {}", "f", {})),
              HasSubstr("[network]"));
}

}  // namespace
}  // namespace muster::pilots
