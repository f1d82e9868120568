#include "cluster/diagnosis.h"

#include "cluster/lab.h"

namespace muster::test {
namespace {

using namespace std::chrono_literals;
using ::testing::Contains;
using ::testing::HasSubstr;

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
