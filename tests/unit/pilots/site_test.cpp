#include <unistd.h>

#include <gmock/gmock.h>

#include "pilots/poll_pace.h"
#include "pilots/site_call.h"
#include "pilots/slurm.h"
#include "pilots/troubles.h"

namespace muster::pilots {
namespace {

constexpr TimePoint kNoon{Seconds{1'800'000'000}};

TEST(Slurm, ReadsItsOwnPilotsAmongWhateverSqueuePrints) {
  const std::vector<Sighting> found = parse_squeue(
      "Welcome to the cluster | maintenance is on Friday\n"
      "11|RUNNING|3:59:58|cpu=128,mem=250000M,node=1,billing=128|node7|None|ours-a|\n"
      "12|PENDING|4:00:00|cpu=8,mem=16000M,node=1||ReqNodeNotAvail, UnavailableNodes:node[1-2]|ours-b|\r\n"
      "13|TIMEOUT|INVALID|cpu=8|node7|TimeLimit|ours-c|\n"
      "14|SUSPENDED|INVALID|cpu=8|node7|None|ours-d|\n"
      "15|RUNNING|1:00|cpu=1|node7|None|another job|\n",
      "ours-");
  ASSERT_EQ(found.size(), 4);
  EXPECT_EQ(std::tie(found[0].id, found[0].state, found[0].node, found[0].time_left, found[0].cpus, found[0].memory),
            std::tuple("11", PilotState::kRunning, "node7", Seconds{14'398}, whole(128), Mebibytes{250'000}));
  EXPECT_EQ(found[1].state, PilotState::kQueued);
  EXPECT_EQ(found[1].reason, "ReqNodeNotAvail, UnavailableNodes:node[1-2]");
  EXPECT_EQ(std::tie(found[2].state, found[2].reason), std::tuple(PilotState::kEnded, "TIMEOUT"));
  EXPECT_EQ(std::tie(found[3].state, found[3].time_left), std::tuple(PilotState::kRunning, Seconds{0}));
}

TEST(Slurm, OnlyAPilotWithGpusAsksForThemAndGoesToTheirPartition) {
  const PilotTerms terms{
      .partition = "cpu", .gpu_partition = "gpu", .qos = "long", .size = {.gpus = 2, .gpu_type = "h100"}};
  EXPECT_THAT(sbatch_options({.terms = terms, .with_gpus = true}),
              testing::IsSupersetOf({"--gres=gpu:h100:2", "--partition=gpu", "--qos=long", "--time=04:00:00"}));
  const std::vector<std::string> without = sbatch_options({.terms = terms});
  EXPECT_THAT(without, testing::Contains("--partition=cpu"));
  EXPECT_THAT(without, testing::Each(testing::Not(testing::HasSubstr("gpu"))));
}

TEST(Slurm, ItsCommandsKeepOnlyTheVariablesThatLeadToTheSite) {
  Environment environment(std::vector<std::string>{"SLURM_CONF=/c", "SLURM_JOB_ID=1", "SBATCH_GRES=gpu:8",
                                                   "SQUEUE_STATES=R", "CUDA_VISIBLE_DEVICES=0", "CUDA_HOME=/cuda"});
  remove_slurm_variables(environment);
  EXPECT_THAT(environment.entries(), testing::ElementsAre("CUDA_HOME=/cuda", "SLURM_CONF=/c"));
}

TEST(SiteCall, WorkThatHangsIsGivenUp) {
  wire::EventLoop loop;
  Result<SiteCall::Sightings> outcome;
  const auto hang = []() -> Result<SiteCall::Sightings> {
    ::pause();
    return {};
  };
  const auto take = [&](Result<SiteCall::Sightings> given) {
    outcome = std::move(given);
    loop.stop();
  };
  const SiteCall call(loop, "squeue", hang, take, Seconds{0});
  loop.run();
  ASSERT_FALSE(outcome);
  EXPECT_THAT(outcome.error().cause, testing::StartsWith("the site's squeue gave no answer"));
}

TEST(PollPace, SlowsToOnceAMinuteAndStopsWithNothingToWatch) {
  PollPace pace;
  EXPECT_FALSE(pace.next(false));
  pace.expect_news(kNoon, Seconds{2});
  std::vector<std::int64_t> times;
  for (int poll = 0; poll < 8; ++poll) {
    const TimePoint due = pace.next(true).value();
    times.push_back(std::chrono::floor<Seconds>(due - kNoon).count());
    pace.note_poll(due);
    pace.note_answer(due, true);
  }
  EXPECT_THAT(times, testing::ElementsAre(2, 4, 8, 16, 32, 64, 124, 184));
  EXPECT_FALSE(pace.next(false));
}

TEST(PollPace, NewsHurriesOnlyASiteThatAnswers) {
  PollPace pace;
  pace.note_poll(kNoon);
  pace.expect_news(kNoon, Seconds{0});
  EXPECT_EQ(pace.next(true), kNoon + Seconds{1});
  for (int failure = 0; failure < 3; ++failure) pace.note_answer(kNoon, false);
  EXPECT_EQ(pace.next(true), kNoon + Seconds{8});
}

TEST(Troubles, ThePauseDoublesUntilAPilotIsOfUse) {
  const PilotKind kind("site", true);
  Troubles troubles;
  std::vector<std::int64_t> pauses;
  for (TimePoint now = kNoon; pauses.size() < 8; now = troubles.all().at(kind).next_try) {
    troubles.note_acceptance(kind, now);
    for (int pilot = 0; pilot < 3; ++pilot) troubles.note(kind, "Failed", "it failed", now);
    EXPECT_FALSE(troubles.may_ask(kind, now));
    EXPECT_TRUE(troubles.may_ask({"site", false}, now));
    pauses.push_back(troubles.find(kind)->pause.count());
  }
  EXPECT_THAT(pauses, testing::ElementsAre(10, 20, 40, 80, 160, 320, 600, 600));
  troubles.forget(kind);
  EXPECT_TRUE(troubles.may_ask(kind, kNoon));
}

}  // namespace
}  // namespace muster::pilots
