#include <csignal>

#include <gmock/gmock.h>

#include "base/in_words.h"
#include "base/text.h"
#include "cli/common/words.h"
#include "cli/why/phrases.h"
#include "cli/why/story.h"

namespace muster::cli {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

constexpr TimePoint kAsked{1'800'000'000s};

Facts facts_of(JobSpec spec = {.name = "fit"}) {
  return {.diagnosis = {.time = kAsked, .job = {.id = JobId{12}, .spec = std::make_shared<JobSpec>(std::move(spec))}}};
}

Facts after_an_hour(JobState state, Reason reason, JobSpec spec = {.name = "fit", .work_dir = "/w"}) {
  Facts facts = facts_of(std::move(spec));
  Job& job = facts.diagnosis.job;
  job.state = job.outcome = state;
  job.end_reason = reason;
  job.time_limit = 1h;
  job.start_time = kAsked - 2h;
  if (!is_active(state)) job.end_time = kAsked - 1h;
  job.partition = "guests";
  job.allocation = {{.host = "n1", .memory = {2048}}};
  return facts;
}

std::string told(const Facts& facts) { return join(story_lines(story_of(facts)), "\n"); }

TEST(Phrases, ASpanHasItsTwoLargestUnits) {
  EXPECT_EQ(in_words(0s), "0 seconds");
  EXPECT_EQ(in_words(61s), "1 minute 1 second");
  EXPECT_EQ(in_words(2h + 10min + 29s), "2 hours 10 minutes");
  EXPECT_EQ(in_words(24h - 1s), "1 day");
  EXPECT_EQ(in_words(49h + 31min), "2 days 1 hour");
  EXPECT_THAT(moment_phrase(kAsked + 24h, kAsked), EndsWith(" tomorrow (in 1 day)"));
  EXPECT_THAT(moment_phrase(kAsked - 10min - 5s, kAsked), EndsWith(" (10 minutes ago)"));
}

TEST(Phrases, AShellReadsAWordBackAsItWas) {
  for (const std::string word : {"12_[3-5]", "a b", "it's", "$(x)", "", "a|b", "2:00:00"})
    EXPECT_THAT(*split_words(shell_word(word)), ElementsAre(word));
}

TEST(Why, AChangeIsOfferedOnlyForTheWaitingTasks) {
  Facts facts = facts_of({.name = "\x1b[2J"});
  facts.diagnosis.job.array = ArrayTasks{.array_id = JobId{12}, .tasks = IndexSet::parse("3-5").value(), .throttle = 2};
  facts.diagnosis.cause = "all GPUs are in use";
  facts.diagnosis.suggestions = {
      {.change = "2 hours instead of 2 days", .edits = {{"TimeLimit", "2:00:00"}}, .start = kAsked},
      {.change = "1 GPU instead of 2", .options = "--gpus=1", .start = kAsked + 1h}};
  EXPECT_THAT(
      story_lines(story_of(facts)),
      ElementsAre(R"(Job 12_[3-5] (\x1b[2J) is waiting because all GPUs are in use.)", StartsWith("No start time"), "",
                  "To start sooner:", "  2 hours instead of 2 days would start now",
                  "    scontrol update JobId='12_[3-5]' TimeLimit=2:00:00", EndsWith("(in 1 hour)"),
                  "    submit it anew with --gpus=1"));
}

TEST(Why, OnlyAFirmBookingIsCalledBooked) {
  Facts facts = facts_of();
  facts.diagnosis.estimate = {.time = kAsked + 1h};
  facts.diagnosis.job.booking = Booking{.time = kAsked + 1h};
  EXPECT_THAT(told(facts), Not(HasSubstr("booked")));
  facts.diagnosis.job.booking->firm = true;
  EXPECT_THAT(told(facts), HasSubstr("booked"));
}

TEST(Why, ExitCodesThatMeanSomethingAreTranslated) {
  Facts facts = after_an_hour(JobState::kFailed, Reason::kNonZeroExitCode);
  facts.diagnosis.job.exit.code = 139;
  EXPECT_THAT(told(facts), AllOf(StartsWith("Job 12 (fit) failed because its script exited with code 139."),
                                 HasSubstr("ran for 1 hour on n1"), HasSubstr("SIGSEGV"), EndsWith("/w/slurm-12.out")));
  facts.diagnosis.job.exit.code = 255;
  EXPECT_THAT(told(facts), Not(HasSubstr("killed")));
}

TEST(Why, MoreTimeIsNotAdvisedToAJobThatGotLessThanItAskedFor) {
  Facts facts = after_an_hour(JobState::kTimeout, Reason::kTimeLimit, {.time_limit = 1h});
  facts.advice.flags = {"--time=02:00:00"};
  EXPECT_THAT(told(facts), AllOf(HasSubstr("time limit of 1 hour"), HasSubstr("again with --time=02:00:00")));
  facts.diagnosis.job.spec = std::make_shared<JobSpec>(
      JobSpec{.time_limit = 5h, .recorded = {{"reservation", "course"}}, .in_reservation = true});
  EXPECT_THAT(told(facts), AllOf(HasSubstr("end with the reservation course"), Not(HasSubstr("--time="))));
}

TEST(Why, AFaultOfTheClusterIsNamedWithWhyTheJobDidNotReturn) {
  Facts facts = after_an_hour(JobState::kNodeFail, Reason::kDeviceFailure, {.requeue = false});
  facts.diagnosis.job.problem = "GPU 2 of n1 fell off the bus";
  EXPECT_THAT(told(facts), AllOf(HasSubstr("a device failed: GPU 2 of n1 fell off"), HasSubstr("--no-requeue")));
  EXPECT_THAT(told(after_an_hour(JobState::kNodeFail, Reason::kNodeDown, {.kind = JobKind::kInteractive})),
              AllOf(HasSubstr("its host n1 failed"), HasSubstr("Only jobs of sbatch")));
  EXPECT_THAT(told(after_an_hour(JobState::kOutOfMemory, Reason::kOutOfMemory)), HasSubstr("more than the 2G"));
}

TEST(Why, APreemptedJobLearnsForWhomHowLongAndWhatFollows) {
  Facts facts = after_an_hour(JobState::kRunning, Reason::kNone, {.warning = Warning{.signal = SIGUSR1}});
  facts.diagnosis.job.eviction =
      Eviction{.for_job = JobId{17}, .cause = EvictionCause::kBeyondQuota, .deadline = kAsked + 90s};
  facts.rivals[JobId{17}] = {.id = JobId{17}, .uid = 0};
  EXPECT_THAT(told(facts), AllOf(HasSubstr("for job 17 of root, because it ran beyond"), HasSubstr("SIGUSR1"),
                                 HasSubstr("(in 1 minute 30 seconds)"), HasSubstr("back into the queue")));
  facts.preemption = Preemption::kCancel;
  EXPECT_THAT(told(facts), HasSubstr("will not run again"));
}

}  // namespace
}  // namespace muster::cli
