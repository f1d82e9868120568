// On a large cluster the scheduler leaves most hosts and lines unseen. These compare it with a look at all of them.

#include <random>

#include "cluster/advance.h"
#include "cluster/hosts.h"
#include "cluster/submit.h"
#include "cluster/views.h"
#include "scheduler/explain.h"
#include "scheduler/placement.h"
#include "scheduler/schedule.h"
#include "world.h"

namespace muster::test {
namespace {

using namespace std::chrono_literals;

constexpr std::uint32_t kManyHosts = 70;

Config many_hosts(std::uint32_t count = kManyHosts) {
  Config config = two_hosts();
  const std::vector<HostConfig> builds = std::exchange(config.hosts, {});
  config.partitions = {{.name = "general", .is_default = true, .max_time = 48h}};
  for (std::uint32_t i = 0; i < count; ++i) config.hosts.emplace_back(builds[i % 2]).name = "n" + std::to_string(i + 1);
  return config;
}

class Crowd {
 public:
  Crowd(Config config, unsigned seed) : world(std::move(config)), random_(seed) {}

  void submit(std::uint32_t count, std::uint32_t users) {
    for (std::uint32_t i = 0; i < count; ++i) {
      const Uid uid = 2000 + below(users);
      ASSERT_TRUE(cluster::submit(world.core(), {.uid = uid, .gid = uid},
                                  {.spec = some_spec(), .payload = {.script = "#!/bin/sh"}}));
    }
  }

  void end_some(std::uint32_t count) {
    for (std::uint32_t i = 0; i < count && !state().started().empty(); ++i) {
      const auto running = static_cast<std::uint32_t>(state().started().size());
      world.exit_script(*std::next(state().started().begin(), below(running)));
      world.finish_stopping();
    }
  }

  const ClusterState& state() { return world.core().state(); }

  World world;

 private:
  std::uint32_t below(std::uint32_t bound) { return static_cast<std::uint32_t>(random_() % bound); }

  JobSpec some_spec() {
    Resources asked{.cpus_per_task = 1 + (3 * below(2))};
    switch (below(8)) {
      case 0: asked.devices = gpus(4); break;
      case 1: asked.devices = gpus(2, DeviceScope::kPerNode, "a100"); break;
      case 2: asked.devices = gpus(6, DeviceScope::kPerJob); break;
      case 3: asked.exclusive = true; break;
      case 4: asked.min_nodes = asked.max_nodes = 3; break;
      case 5: asked.memory = {.scope = MemoryScope::kPerNode, .amount = {9000}}; break;
      default: asked.devices = gpus(1);
    }
    return {.resources = asked, .time_limit = 1h * (1 + below(4)), .work_dir = "/"};
  }

  std::mt19937 random_;
};

bool fits_on_any_hosts(const Planner& planner, const Applicant& applicant, TimePoint start) {
  std::vector<Room> rooms(planner.cluster().inventory.hosts().size());
  const auto room_of = [&](HostIndex host, const Host&) {
    return &planner.timeline().room(host, planner.span_from(applicant, start), {.level = applicant.level}, rooms[host]);
  };
  return place(*applicant.demand, offers_in(*applicant.partition, planner.cluster().inventory, room_of)).has_value();
}

Applicant first_in(const Planner& planner, const Queue& queue, const Line& line) {
  const ClusterState& state = planner.cluster();
  return planner.applicant(*state.find(line.begin()->job), *queue.demand, state.inventory.partitions()[0]).value();
}

TEST(LargeCluster, NoJobThatFitsIsLeftWaiting) {
  Crowd crowd(many_hosts(), 1);
  crowd.submit(400, 6);
  for (int round = 0; round < 4; ++round) {
    crowd.world.pass(7min);
    crowd.end_some(8);
    Planner planner(crowd.state(), crowd.world.core().now());
    planner.take_in_bookings();
    ASSERT_FALSE(crowd.state().booked().empty());
    for (const auto& [resources, queue] : crowd.state().queues()) {
      EXPECT_FALSE(fits_on_any_hosts(planner, first_in(planner, queue, queue.lines.begin()->second), planner.now()));
    }
  }
}

TEST(LargeCluster, APassThatGoesOnAfterABookedJobHasStartedStillBooksTheNext) {
  Config config = many_hosts(kLargeCluster);
  config.policy.scheduling.order = QueueOrder::kArrival;
  World world(config);
  const auto add = [&](std::uint32_t hosts, Seconds limit) {
    return world.submit({.spec = {.resources = Resources{.min_nodes = hosts, .max_nodes = hosts, .exclusive = true},
                                  .time_limit = limit}});
  };
  const JobId running = add(kLargeCluster, 1h);
  const JobId booked = add(kLargeCluster - 2, 1h);
  const JobId next = add(kLargeCluster, 1h);
  const JobId brief = add(1, 1h);
  const JobId too_long = add(1, 24h);
  ASSERT_TRUE(world.core().job(booked).booking);

  world.exit_script(running);
  world.finish_stopping();
  EXPECT_EQ(world.status(booked), "RUNNING");
  EXPECT_EQ(world.status(brief), "RUNNING");
  EXPECT_EQ(world.core().job(too_long).state, JobState::kPending);
  EXPECT_TRUE(world.core().job(next).booking);
}

TEST(LargeCluster, ABurstFillsGapsBeforeItBreaksUpIdleHosts) {
  constexpr std::size_t kGaps = 40;
  Config config = many_hosts(kLargeCluster);
  for (HostConfig& host : config.hosts) host.devices = config.hosts.front().devices;
  const auto each_has = static_cast<std::uint32_t>(config.hosts.front().devices.size());
  World world(config);
  for (std::size_t i = 0; i < kGaps; ++i) {
    const Resources asked{.devices = gpus(each_has - 1), .required_hosts = "n" + std::to_string(kLargeCluster - i)};
    world.submit({.spec = {.resources = asked}});
  }
  for (std::size_t i = 0; i < kGaps; ++i) {
    ASSERT_TRUE(cluster::submit(
        world.core(), {.uid = 2000, .gid = 2000},
        {.spec = {.resources = Resources{.devices = gpus(1)}, .work_dir = "/"}, .payload = {.script = "#!/bin/sh"}}));
  }
  world.pass(1s);
  EXPECT_EQ(world.core().state().started().size(), 2 * kGaps);
  const auto is_in_use = [](const Host& host) { return !host.jobs.empty(); };
  EXPECT_EQ(std::ranges::count_if(world.core().inventory().hosts(), is_in_use), kGaps);
}

TEST(LargeCluster, JobsOfASmallPartitionDoNotDrawTheRestOfABurstToItsHosts) {
  constexpr std::size_t kEach = 30;
  Config config = many_hosts(kLargeCluster);
  const HostConfig build = config.hosts.front();
  config.partitions.push_back({.name = "small", .max_time = 48h});
  for (std::size_t i = 0; i < kLargeCluster; ++i) {
    const std::string name = std::exchange(config.hosts[i], build).name;
    config.hosts[i].name = name;
    if (i >= kLargeCluster - 2 * kEach) config.partitions.back().hosts.push_back(name);
  }
  World world(config);
  std::vector<JobId> anywhere;
  for (std::size_t i = 0; i < 2 * kEach; ++i) {
    const Resources asked{.partitions = {i % 2 == 0 ? "small" : "general"}, .exclusive = true};
    const Submit request{.spec = {.resources = asked, .work_dir = "/"}, .payload = {.script = "#!/bin/sh"}};
    const JobId id = cluster::submit(world.core(), kAlice, request).value().job;
    if (i % 2 == 1) anywhere.push_back(id);
  }
  world.pass(1s);
  for (const JobId id : anywhere)
    EXPECT_LT(world.core().inventory().index_of(world.core().job(id).allocation.at(0).host), kLargeCluster - 2 * kEach);
}

TEST(LargeCluster, ABurstFindsRoomBeyondTheFewHostsThatItLooksAtFirst) {
  Config config = many_hosts(kLargeCluster);
  // A host whose other GPU is free seems to have room, until it is tried.
  for (HostConfig& host : config.hosts) {
    host.devices = config.hosts.front().devices;
    host.devices.resize(2);
    host.devices.back().type = "common";
    host.devices.front().type = "rare";
  }
  World world(config);
  const Resources asked{.devices = gpus(1, DeviceScope::kPerNode, "rare")};
  for (std::size_t i = 0; i < kLargeCluster; ++i) {
    ASSERT_TRUE(cluster::submit(world.core(), {.uid = 2000, .gid = 2000},
                                {.spec = {.resources = asked, .work_dir = "/"}, .payload = {.script = "#!/bin/sh"}}));
  }
  world.pass(1s);
  EXPECT_EQ(world.core().state().started().size(), kLargeCluster);
}

TEST(LargeCluster, ABookingIsTheEarliestOnAnyHosts) {
  Crowd crowd(many_hosts(), 2);
  for (int round = 0; round < 12; ++round) {
    crowd.submit(25, 6);
    crowd.world.pass(3min);
  }
  const Planner planner(crowd.state(), crowd.world.core().now());
  int checked = 0;
  for (const auto& [resources, queue] : crowd.state().queues()) {
    const Applicant applicant = first_in(planner, queue, queue.lines.begin()->second);
    if (planner.place_at(applicant, planner.now())) continue;
    const TimePoint time = planner.earliest_booking(applicant).value().time;
    EXPECT_TRUE(fits_on_any_hosts(planner, applicant, time));
    EXPECT_FALSE(fits_on_any_hosts(planner, applicant, time - 1ms));
    ++checked;
  }
  EXPECT_GE(checked, 5);
}

// A level that no job has changes nothing, except that every line is entered at the start of a pass.
TEST(LargeCluster, JobsStartInTheOrderOfAPassThatSeesEveryLine) {
  for (const auto& [order, users] : {std::pair(QueueOrder::kArrival, 6U), std::pair(QueueOrder{}, 1U)}) {
    std::vector<std::vector<JobId>> orders;
    for (const bool has_levels : {false, true}) {
      Config config = many_hosts();
      config.policy.scheduling.order = order;
      if (has_levels) config.policy.qos = {{.name = "spare", .preemptible = true}};
      Crowd crowd(config, 3);
      crowd.submit(300, users);
      advance(crowd.world.core(), cluster::Starts::kWithheld);
      std::vector<JobId>& started = orders.emplace_back();
      for (const Start& start : schedule(crowd.state(), crowd.world.core().now()).starts) started.push_back(start.job);
    }
    EXPECT_GT(orders[0].size(), kManyHosts);
    EXPECT_EQ(orders[0], orders[1]);
  }
}

JobId submit_for_gpus(World& world, Uid uid, std::uint32_t count, Seconds limit) {
  const JobSpec spec{.resources = Resources{.devices = gpus(count)}, .time_limit = limit, .work_dir = "/"};
  return cluster::submit(world.core(), {.uid = uid}, {.spec = spec, .payload = {.script = "#!/bin/sh"}}).value().job;
}

// One GPU stays free.
void queue_lines_that_cannot_start(World& world) {
  submit_for_gpus(world, 2000, 4, 5h);
  submit_for_gpus(world, 2000, 3, 5h);
  world.settle();
  for (Uid uid = 2001; uid <= 2060; ++uid) {
    for (int minutes = 60; minutes < 80; ++minutes) submit_for_gpus(world, uid, 4, 1min * minutes);
  }
}

TEST(LargeCluster, TheOneJobThatFitsIsFoundBehindThousandsOfLines) {
  World world;
  queue_lines_that_cannot_start(world);
  const JobId small = submit_for_gpus(world, 2060, 1, 2h);
  world.settle();
  EXPECT_EQ(world.status(small), "RUNNING");
  EXPECT_EQ(world.core().state().started().size(), 3U);
}

TEST(LargeCluster, OfManyJobsThatFitBehindThousandsOfLinesTheFirstStarts) {
  World world;
  queue_lines_that_cannot_start(world);
  std::vector<JobId> small;
  for (Uid uid = 2070; uid > 2060; --uid) {
    for (int minutes = 120; minutes < 140; ++minutes) small.push_back(submit_for_gpus(world, uid, 1, 1min * minutes));
  }
  world.settle();
  EXPECT_EQ(world.status(small.front()), "RUNNING");
  EXPECT_EQ(world.core().state().started().size(), 3U);
}

TEST(LargeCluster, ABriefExplanationHasTheSameReason) {
  Crowd crowd(many_hosts(), 4);
  crowd.submit(400, 6);
  crowd.world.settle();
  for (int host = 3; host <= 70; ++host) cluster::agent_lost(crowd.world.core(), "n" + std::to_string(host));
  Explainer whole(crowd.state(), crowd.world.core().now());
  Explainer brief(crowd.state(), crowd.world.core().now());
  std::set<Reason> reasons;
  for (const auto& [id, job] : crowd.state().jobs()) {
    EXPECT_EQ(brief.explain_briefly(job).reason, whole.explain(job).reason);
    EXPECT_EQ(brief.explain_briefly(job).unavailable_hosts, whole.explain(job).unavailable_hosts);
    reasons.insert(whole.explain(job).reason);
  }
  EXPECT_TRUE(reasons.contains(Reason::kPriority) && reasons.contains(Reason::kHostsUnavailable));
}

TEST(LargeCluster, AUsersFewJobsInALongQueueTakeOnePage) {
  World world;
  std::vector<JobId> own;
  for (Uid count = 0; count < 5000; ++count) {
    const Uid uid = 2000 + (count % 500);
    const Submit request{.spec = {.name = std::to_string(count % 7), .work_dir = "/"},
                         .payload = {.script = "#!/bin/sh"}};
    const JobId id = cluster::submit(world.core(), {.uid = uid}, request).value().job;
    if (uid == 2001) own.push_back(id);
  }
  world.settle();
  const JobPage page =
      list_jobs(world.core(), {.filter = {.users = {2001}, .states = {JobState::kPending, JobState::kRunning}}});
  std::vector<JobId> listed(page.jobs.size());
  std::ranges::transform(page.jobs, listed.begin(), [](const JobView& view) { return view.job.id; });
  EXPECT_EQ(listed, own);
  EXPECT_FALSE(page.more_after || page.unknown_job);
}

TEST(LargeCluster, TheSharesInAListingLastASecondOrUntilThePolicyChanges) {
  World world(many_hosts(kLargeCluster));
  cluster::Core& core = world.core();
  const auto first = core.shares_to_show();
  EXPECT_EQ(core.shares_to_show(), first);
  core.set_time(core.now() + 1s);
  const auto second = core.shares_to_show();
  EXPECT_NE(second, first);
  core.reconfigure(core.config());
  EXPECT_NE(core.shares_to_show(), second);
}

TEST(LargeCluster, ABurstStartsOverSeveralTurnsThatAreDueAtOnce) {
  World world(many_hosts());
  cluster::Core& core = world.core();
  ASSERT_TRUE(
      cluster::submit(core, kAlice, {.spec = {.work_dir = "/"}, .payload = {.script = "#!/bin/sh"}, .array = "1-300"}));
  int turns = 0;
  do {
    advance(core, cluster::Starts::kSome);
    ++turns;
  } while (next_alarm(core) == core.now());
  EXPECT_GT(turns, 1);
  EXPECT_EQ(core.state().started().size(), 300U);
}

TEST(LargeCluster, TheOldestEndedJobsRetireEarlyOnceTooManyAreKept) {
  World world;
  cluster::Core& core = world.core();
  const JobId oldest = world.submit();
  const JobId next = world.submit();
  world.exit_script(oldest);
  world.exit_script(next);
  core.lately_ended.resize(cluster::kMostEndedKept, next);  // In place of that many other jobs.
  world.settle();
  EXPECT_NE(core.state().find(oldest), nullptr);

  world.exit_script(world.submit());
  EXPECT_EQ(core.state().find(oldest), nullptr);
  EXPECT_EQ(world.stored(oldest).state, JobState::kCompleted);
  EXPECT_NE(core.state().find(next), nullptr);
}

TEST(LargeCluster, JobsThatAskForTheSameShareOneCopyOfIt) {
  World world;
  const JobId first = world.submit({.spec = {.name = "a"}});
  const JobId second = world.submit({.spec = {.name = "b"}}, kBob);
  EXPECT_TRUE(world.core().job(first).spec->resources.is_shared_with(world.core().job(second).spec->resources));
}

}  // namespace
}  // namespace muster::test
