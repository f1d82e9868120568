#include "sim/history.h"

#include <gmock/gmock.h>

#include "model/config_file.h"
#include "sim/figures.h"
#include "sim/replay.h"
#include "support/sample_cluster.h"

namespace muster::sim {
namespace {

using ::testing::ElementsAre;

constexpr TimePoint kOrigin{std::chrono::days{20'000}};
TimePoint at(int seconds) { return kOrigin + Seconds{seconds}; }

// It took all the GPUs of n1.
Job ran(std::uint64_t id, int submitted, int started, int ended, std::string partition = "debug") {
  return {.id = JobId{id},
          .uid = 1000,
          .spec = std::make_shared<const JobSpec>(JobSpec{
              .resources =
                  Resources{.partitions = {std::move(partition)}, .devices = test::gpus(4), .required_hosts = "n1"},
              .work_dir = "/"}),
          .state = JobState::kCompleted,
          .submit_time = at(submitted),
          .eligible_time = at(submitted),
          .start_time = at(started),
          .end_time = at(ended)};
}

// "job: start-end", in the order of their ends.
std::vector<std::string> show(const Schedule& schedule) {
  const auto seconds = [](TimePoint time) { return std::to_string((time - kOrigin) / Seconds{1}); };
  std::vector<std::string> runs;
  runs.reserve(schedule.runs.size());
  for (const Run& run : schedule.runs)
    runs.push_back(std::to_string(run.job) + ": " + seconds(run.span.from) + "-" + seconds(run.span.until));
  return runs;
}

TEST(History, HasJobsArriveWhenTheyBecameEligible) {
  std::vector jobs{ran(1, 0, 55, 65), ran(2, 10, 10, 0), ran(3, 10, 0, 20)};
  jobs[0].eligible_time = at(50);
  jobs[1].end_time.reset();
  jobs[2].start_time.reset();
  const History history = history_of(jobs, at(100));
  EXPECT_EQ(history.workload.left_out, 1);
  EXPECT_THAT(show(history.actual), ElementsAre("0: 10-100", "1: 55-65"));
  EXPECT_THAT(show(replay(history.workload, test::two_hosts())), ElementsAre("0: 10-100", "1: 100-110"));
}

TEST(History, CountsAPreemptedJobOnce) {
  std::vector jobs{ran(1, 30, 40, 100), ran(1, 0, 5, 30)};
  jobs[0].attempt = 1;
  jobs[1].end_reason = Reason::kPreempted;
  const History history = history_of(jobs, at(100));
  const Figures actual = figures_of(history.workload, history.actual, {});
  EXPECT_EQ(actual.waits.jobs, 1);
  EXPECT_EQ(actual.waits.longest, 40);
  EXPECT_EQ(actual.preemptions, 1);
  EXPECT_THAT(show(replay(history.workload, test::two_hosts())), ElementsAre("0: 0-60"));
}

TEST(History, KeepsAnArraysThrottle) {
  std::vector jobs{ran(2, 0, 0, 10), ran(1, 0, 10, 30)};
  for (std::uint32_t task = 7; Job & job : jobs) {
    job.spec = std::make_shared<const JobSpec>(JobSpec{.work_dir = "/"});
    job.array = ArrayTasks{.array_id = JobId{1}, .tasks = IndexSet(task++), .throttle = 1};
  }
  EXPECT_THAT(show(replay(history_of(jobs, at(100)).workload, test::two_hosts())), ElementsAre("0: 0-10", "1: 10-30"));
}

TEST(History, ShowsThePreemptionThatAnotherPolicyWouldBring) {
  History history = history_of({ran(1, 0, 0, 1000, "gone"), ran(2, 100, 1000, 1050)}, at(2000));
  const Result<Config> file =
      parse_config(R"(partitions = [{ name = "all", grace = "20s" }, { name = "debug", tier = 2 }])", "trial.toml",
                   {.name = "laptop"}, Hostnames::kAny);
  ASSERT_EQ(test::refusal(file), "accepted");
  Config config = with_rules_of(*file, test::two_hosts());
  reconcile(history.workload, config);
  const Schedule schedule = replay(history.workload, config);
  EXPECT_THAT(show(schedule), ElementsAre("0: 0-120", "1: 120-170", "0: 170-1170"));
  EXPECT_EQ(figures_of(history.workload, schedule, Capacity::of(config)).preemptions, 1);
}

TEST(Replay, EndsAlthoughAJobCanNeverStart) {
  Config config = test::two_hosts();
  config.policy.reservations.push_back(
      {.name = "nightly", .start = at(0), .end = at(86'000), .repeat = Seconds{86'400}});
  const Workload workload = history_of({ran(1, 0, 0, 1000)}, at(1000)).workload;
  const Schedule schedule = replay(workload, config);
  EXPECT_EQ(figures_of(workload, schedule, {}).never_started + schedule.refused, 1);
}

}  // namespace
}  // namespace muster::sim
