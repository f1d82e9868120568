#include "scheduler/fair_share.h"

#include "cluster/lab.h"

namespace muster::test {
namespace {

using namespace std::chrono_literals;
using std::chrono::days;

double cpu_hours_of(World& world, const cluster::Caller& user) {
  const cluster::Core& core = world.core();
  const auto& entry = core.state().usage.entries().at({.uid = user.uid});
  return entry.cpu_seconds(core.now(), core.policy().scheduling.half_life) / 3600;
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

}  // namespace
}  // namespace muster::test
