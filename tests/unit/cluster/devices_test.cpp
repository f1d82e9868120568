#include <gmock/gmock.h>
#include <rapidcheck.h>
#include <rapidcheck/gtest.h>

#include "cluster/device_health.h"
#include "cluster/hosts.h"
#include "cluster/lab.h"
#include "cluster/steps.h"

namespace muster::cluster {
namespace {

using test::kAdmin;
using test::refusal;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

// GPUs a, b, c and d, of which a is linked to c, and b to d.
DevicesFound crossed_pairs() {
  DevicesFound found;
  for (int i = 0; i < 4; ++i) {
    DeviceInfo& info = found.devices.emplace_back(DeviceInfo{
        .id = std::string(1, static_cast<char>('a' + i)), .kind = "gpu", .vendor = Vendor::kNvidia, .type = "h100"});
    info.pci_address = "slot " + info.id;
    for (int j = 0; j < 4; ++j) info.distances.push_back(i % 2 == j % 2 ? Distance::kLinked : Distance::kFar);
  }
  return found;
}

class Devices : public ::testing::Test {
 public:
  Devices() {
    for (HostConfig& host : config.hosts) host.devices.clear();
    world.core().reconfigure(config);
    report();
  }

  void report(const std::string& host = "n1") {
    agent_reported(world.core(), host, found);
    world.settle();
  }

  JobId submit(const std::string& gres, bool exclusive = false) {
    return world.submit(
        {.spec = {.resources = Resources{.devices = parse_gres(gres).value(), .exclusive = exclusive}}});
  }

  [[nodiscard]] std::string held(JobId job) const {
    std::string ids;
    for (const HostShare& share : world.stored(job).allocation) {
      for (const DeviceShare& device : share.devices) ids += device.id;
    }
    return ids;
  }

  std::string order(const std::string& device, DeviceAction action) {
    const Result<Done> done =
        set_device_service(world.core(), kAdmin, {.host = "n1", .device = device, .action = action, .reason = "fan"});
    world.settle();
    return refusal(done);
  }

  std::vector<std::string> reasons() {
    std::vector<std::string> all;
    for (const Device& device : world.core().inventory().find_host("n1")->config.devices)
      all.push_back(device.out_of_service);
    return all;
  }

  // One sample every ten seconds, with a load for each of a, b...
  void sample_for(Seconds span, const std::vector<std::optional<std::uint32_t>>& loads) {
    Sample sample;
    for (std::size_t i = 0; i < loads.size(); ++i)
      sample.devices.push_back({.id = found.devices[i].id, .load_percent = loads[i]});
    for (Seconds passed{0}; passed < span; passed += Seconds{10}) {
      world.pass(Seconds{10});
      agent_reported(world.core(), "n1", sample);
      world.settle();
    }
  }

  void set_idle_policy() {
    config.partitions[0].idle_gpus = {.warn_after = Seconds{60}, .reclaim_after = Seconds{120}, .below_percent = 5};
    world.core().reconfigure(config);
  }

  test::World world;
  Config config = test::two_hosts();
  DevicesFound found = crossed_pairs();
};

TEST_F(Devices, AJobGetsLinkedGpusAndSmallJobsLeaveAPairWhole) {
  EXPECT_EQ(held(submit("gpu:1")), "a");
  EXPECT_EQ(held(submit("gpu:1")), "c");
  EXPECT_EQ(held(submit("gpu:H100:2")), "bd");
}

TEST_F(Devices, AHostWithALinkedPairGoesBeforeAFullerOneWithout) {
  ASSERT_EQ(order("a", DeviceAction::kDrain), "accepted");
  ASSERT_EQ(order("1", DeviceAction::kDrain), "accepted");
  world.submit({.spec = {.resources = Resources{.required_hosts = "n1"}}});
  report("n2");
  EXPECT_EQ(world.stored(submit("gpu:2")).allocation.at(0).host, "n2");
}

TEST_F(Devices, AStepGetsLinkedGpusOfItsJob) {
  const JobId job = submit("gpu:4");
  const Step step =
      create_step(world.core(), test::kAlice, {.job = {.id = job}, .spec = {.resources = {.devices = test::gpus(2)}}})
          .value()
          .step;
  EXPECT_EQ(step.allocation.at(0).devices.at(0).id + step.allocation.at(0).devices.at(1).id, "ac");
}

TEST_F(Devices, ShardsFillOneGpuBeforeTheNextAndAreOptIn) {
  EXPECT_THAT(refusal(world.try_submit({.spec = {.resources = Resources{.devices = parse_gres("shard").value()}}})),
              HasSubstr("shards_per_gpu"));
  for (std::uint32_t per_gpu = 2; per_gpu <= 8; ++per_gpu) {
    test::World fresh;
    config.hosts[0].shards_per_gpu = per_gpu;
    config.hosts[0].cpus = whole(100);
    fresh.core().reconfigure(config);
    agent_reported(fresh.core(), "n1", found);
    std::string ids;
    for (std::uint32_t i = 0; i <= per_gpu; ++i) {
      ids += fresh.stored(fresh.submit({.spec = {.resources = Resources{.devices = parse_gres("shard:1").value()}}}))
                 .allocation.at(0)
                 .devices.at(0)
                 .id;
    }
    EXPECT_EQ(ids, std::string(per_gpu, 'a') + "b");
    EXPECT_EQ(fresh.status(fresh.submit({.spec = {.resources = Resources{.devices = test::gpus(3)}}})),
              "PENDING Resources");
  }
}

TEST_F(Devices, AFailedGpuTakesOnlyItsOwnJobWithIt) {
  const JobId victim = submit("gpu:1");
  const JobId neighbour = submit("gpu:1");
  found.devices[0].health = Health::kFailed;
  found.devices[0].fault = "Xid 79";
  report();
  EXPECT_EQ(world.stored(victim).problem.str(), "n1: GPU 0 has failed: Xid 79");
  world.finish_stopping();
  EXPECT_EQ(world.stored(victim).attempt, 1);
  EXPECT_EQ(held(victim), "b");
  EXPECT_EQ(world.stored(neighbour).attempt, 0);
  EXPECT_EQ(world.status(submit("gpu:4")), "PENDING ReqNodeNotAvail");
}

TEST_F(Devices, AScriptThatFailsBeforeAnotherHostTellsOfItsFailedGpuRunsAgain) {
  report("n2");
  const JobId job = world.submit(test::elastic_job(2, 8));
  ASSERT_EQ(held(job), "abcdabcd");
  world.exit_script(job, 1);
  ASSERT_EQ(world.stored(job).outcome, JobState::kFailed);
  found.devices[3].health = Health::kFailed;
  report("n2");
  world.finish_stopping();
  EXPECT_EQ(world.status(job), "RUNNING");
  EXPECT_EQ(held(job), "abcdabc");
}

TEST_F(Devices, AJobsModulesKeepItFromGpusThatCannotRunThem) {
  const auto report_with = [&](const std::string& host, const std::string& driver, const std::string& capability) {
    for (DeviceInfo& info : found.devices) std::tie(info.driver, info.capability) = std::tie(driver, capability);
    report(host);
  };
  const auto hosts_for = [&](CudaNeeds needs, std::uint32_t gpus = 1) {
    const Result<JobId> job =
        world.try_submit({.spec = {.resources = Resources{.devices = test::gpus(gpus), .cuda = needs}}});
    return job ? hostlist_of(world.stored(*job).allocation) : refusal(job);
  };
  report_with("n1", "nvidia 470.256.02", "3.7");
  report_with("n2", "nvidia 550.54.15", "9.0");
  EXPECT_EQ(hosts_for({.lowest_driver = "525"}), "n2");
  EXPECT_EQ(hosts_for({.lowest_capability = "5.0"}), "n2");
  EXPECT_EQ(hosts_for({.lowest_driver = "470.256.02", .highest_capability = "7.5"}), "n1");
  EXPECT_THAT(hosts_for({.lowest_driver = "525", .highest_capability = "7.5"}),
              HasSubstr("its modules need an NVIDIA driver of 525 or later, and a compute capability of 7.5 at most; "
                        "partition general has compute capability 9.0 on n2, driver 470.256.02 on n1"));
  EXPECT_THAT(hosts_for({.lowest_driver = "580"}, 0), ::testing::StartsWith("n"));

  // A waiting job follows an upgrade.
  const JobId waiting = world.submit(
      {.spec = {.resources = Resources{.devices = test::gpus(3), .cuda = CudaNeeds{.lowest_driver = "525"}}}});
  EXPECT_EQ(world.status(waiting), "PENDING Resources");
  report_with("n1", "nvidia 535.104.05", "3.7");
  EXPECT_EQ(hostlist_of(world.stored(waiting).allocation), "n1");
}

TEST_F(Devices, OneOldCardKeepsAJobsModulesOffItsHostUntilItIsDrained) {
  found.devices[0].capability = "3.5";
  report();
  const Submit request{
      .spec = {.resources = Resources{.devices = test::gpus(1), .cuda = CudaNeeds{.lowest_capability = "5.0"}}}};
  EXPECT_THAT(refusal(world.try_submit(request)), HasSubstr("compute capability 3.5 on n1"));
  ASSERT_EQ(order("a", DeviceAction::kDrain), "accepted");
  EXPECT_EQ(world.status(world.submit(request)), "RUNNING");
}

TEST_F(Devices, AVanishedGpuKeepsItsIndexAndReturnsByItself) {
  found.devices.erase(found.devices.begin() + 1);
  report();
  EXPECT_THAT(reasons(), ElementsAre("", "it has vanished", "", ""));
  EXPECT_EQ(held(submit("gpu:1", true)), "acd");
  found = crossed_pairs();
  std::ranges::reverse(found.devices);
  report();
  EXPECT_THAT(reasons(), ElementsAre("", "", "", ""));
  EXPECT_EQ(world.core().inventory().find_host("n1")->config.devices[1].id, "b");
}

TEST_F(Devices, ADriverThatCannotBeAskedEndsNoJob) {
  const JobId job = submit("gpu:1");
  found = {.problems = {{.vendor = Vendor::kNvidia, .cause = "no driver"}}};
  report();
  EXPECT_EQ(world.status(job), "RUNNING");
  EXPECT_THAT(reasons(), ::testing::Each("no driver"));
}

TEST_F(Devices, AnEventKeepsAGpuOutUntilAResumeOrAReboot) {
  const auto suffer = [&] {
    found.devices[0] = {
        .id = "a", .kind = "gpu", .health = Health::kFailed, .fault = "Xid 48", .fault_time = world.core().now()};
    report();
  };
  suffer();
  ASSERT_EQ(order("0", DeviceAction::kResume), "accepted");
  EXPECT_THAT(reasons()[0], HasSubstr("yet to read it"));
  report();
  EXPECT_EQ(reasons()[0], "");
  world.pass(Seconds{1});
  suffer();
  found = crossed_pairs();
  report();
  EXPECT_EQ(reasons()[0], "Xid 48");
  world.reboot("n1");
  world.connect("n1");
  report();
  EXPECT_EQ(reasons()[0], "");
}

TEST_F(Devices, AReplacementTakesTheSlotAndForgettingKeepsHoldingsTrue) {
  found.devices[1].id = "new";
  report();
  EXPECT_EQ(world.core().inventory().find_host("n1")->config.devices[1].id, "new");
  found.devices.erase(found.devices.begin());
  report();
  const JobId job = submit("gpu:3");
  EXPECT_THAT(order("c", DeviceAction::kForget), HasSubstr("is there"));
  ASSERT_EQ(order("a", DeviceAction::kForget), "accepted");
  EXPECT_EQ(world.status(submit("gpu:1")), "PENDING Resources");
  EXPECT_EQ(world.status(job), "RUNNING");
}

TEST_F(Devices, DeclaredGpusStandAndAreMatchedInOrder) {
  config.hosts[0].declares_gpus = true;
  config.hosts[0].devices = std::vector(5, Device{.kind = "gpu", .type = "big"});
  world.core().reconfigure(config);
  EXPECT_THAT(reasons(), ElementsAre("", "", "", "", HasSubstr("has not found it")));
  EXPECT_EQ(held(submit("gpu:big:2")), "ac");
}

TEST_F(Devices, ADeclaredTypeFindsItsOwnGpuAndNoneWithoutADriver) {
  config.hosts[0].declares_gpus = true;
  config.hosts[0].devices = {{.kind = "gpu", .type = "T4"}};
  world.core().reconfigure(config);
  found.devices[2].type = "t4";
  report();
  EXPECT_EQ(held(submit("gpu:t4:1")), "c");
  config.hosts[1].devices = config.hosts[0].devices;
  world.core().reconfigure(config);
  found = {.problems = {{.vendor = Vendor::kNvidia, .cause = "no driver"}}};
  report("n2");
  EXPECT_EQ(world.core().inventory().find_host("n2")->config.devices.at(0).out_of_service, "no driver");
}

TEST_F(Devices, AnotherCardsProblemDoesNotHideThatAGpuHasVanished) {
  const JobId job = submit("gpu:1");
  found.devices.erase(found.devices.begin());
  found.problems = {{.vendor = Vendor::kNvidia, .cause = "a display card has another driver"}};
  report();
  EXPECT_EQ(world.stored(job).end_reason, Reason::kDeviceFailure);
}

TEST_F(Devices, AnExclusiveJobThatAskedForNoGpuDoesNotAnswerForThem) {
  set_idle_policy();
  const JobId job = world.submit({.spec = {.resources = Resources{.required_hosts = "n1", .exclusive = true}}});
  sample_for(Seconds{600}, {0, 0, 0, 0});
  found.devices.pop_back();
  report();
  EXPECT_EQ(world.status(job), "RUNNING");
}

TEST_F(Devices, AStepThatGetsAllItsJobsCpusGetsTheirMemoryToo) {
  const JobId job = world.submit({.spec = {.resources = Resources{.exclusive = true}}});
  const StepSpec spec{.resources = {.memory = {.scope = MemoryScope::kPerCpu, .amount = {100}}}};
  const Step step = create_step(world.core(), test::kAlice, {.job = {.id = job}, .spec = spec}).value().step;
  EXPECT_EQ(step.allocation.at(0).memory, Mebibytes{800});
}

TEST_F(Devices, IdleGpusAreWarnedOfAndThenReclaimed) {
  set_idle_policy();
  const JobId job = submit("gpu:1");
  sample_for(Seconds{100}, {4});
  EXPECT_THAT(world.stored(job).problem.str(), HasSubstr("will be cancelled in 1:00"));
  sample_for(Seconds{10}, {5});
  sample_for(Seconds{120}, {0});
  EXPECT_EQ(world.status(job), "RUNNING");
  sample_for(Seconds{10}, {0});
  world.finish_stopping();
  EXPECT_EQ(world.stored(job).state, JobState::kCancelled);
  EXPECT_EQ(world.stored(job).end_reason, Reason::kIdleDevices);
}

TEST_F(Devices, AJobWithOneBusyOrUnmeasuredGpuIsNeverReclaimed) {
  set_idle_policy();
  const JobId job = submit("gpu:2");
  sample_for(Seconds{600}, {0, 0, 90, 0});
  EXPECT_THAT(world.stored(job).problem.str(), HasSubstr("1 of its 2 GPUs"));
  sample_for(Seconds{600}, {0, 0, std::nullopt, 0});
  EXPECT_EQ(world.status(job), "RUNNING");
}

RC_GTEST_PROP(AnyDevices, AreNeverGivenOutTwiceOrWhileOutOfService, ()) {
  test::World world;
  Config config = test::two_hosts();
  for (HostConfig& host : config.hosts) host.devices.clear();
  world.core().reconfigure(config);
  for (int round = 0; round < 12; ++round) {
    DevicesFound found = crossed_pairs();
    std::ranges::rotate(found.devices, found.devices.begin() + *rc::gen::inRange(0, 4));
    found.devices.resize(*rc::gen::inRange(1, 5));
    agent_reported(world.core(), "n1", found);
    (void)set_device_service(
        world.core(), kAdmin,
        {.host = "n1", .device = std::to_string(*rc::gen::inRange(0, 4)), .action = DeviceAction::kForget});
    (void)world.try_submit({.spec = {.resources = Resources{.devices = test::gpus(*rc::gen::inRange(1U, 3U))}}});
    world.settle();
    world.finish_stopping();
    std::set<std::string> given;
    for (const auto& [id, job] : world.core().state().jobs()) {
      if (job.state != JobState::kRunning) continue;
      for (const DeviceShare& device : job.allocation.at(0).devices) {
        RC_ASSERT(given.insert(device.id).second);
        RC_ASSERT(std::ranges::count(found.devices, device.id, &DeviceInfo::id) == 1);
      }
    }
  }
}

}  // namespace
}  // namespace muster::cluster
