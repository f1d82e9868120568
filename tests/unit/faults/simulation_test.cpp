#include "faults/simulation.h"

#include <algorithm>
#include <span>

#include <gmock/gmock.h>

namespace muster::faults {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

#ifdef __has_feature
constexpr bool kIsSanitized = __has_feature(address_sanitizer);
#else
constexpr bool kIsSanitized = false;
#endif

// Under the sanitizers a run takes many times as long.
constexpr std::uint64_t kQuickRuns = kIsSanitized ? 10 : 100;

// Any change to the daemons changes every run, so no test rests on what one number does. It searches up to here.
constexpr std::uint64_t kMostRuns = 1000;

// The promise that each bug must be seen to break.
constexpr auto kPlanted = std::to_array<std::pair<Bug, Promise>>({
    {Bug::kReplyBeforeCommit, Promise::kStored},
    {Bug::kLaunchBeforeCommit, Promise::kCommitFirst},
    {Bug::kLastIdNotStored, Promise::kIdsOnce},
    {Bug::kRetryWithNoKey, Promise::kOneJob},
    {Bug::kLaunchBeforeRecord, Promise::kLaunchedOnce},
    {Bug::kForgetBeforeCommit, Promise::kLaunchedOnce},
    {Bug::kRebootUnnoticed, Promise::kLaunchedOnce},
    {Bug::kExitCodeDropped, Promise::kExitCodes},
    {Bug::kSilenceUnnoticed, Promise::kLossNoticed},
    {Bug::kNoWaitForHost, Promise::kPatience},
    {Bug::kStaleLeftAlive, Promise::kStaleFirst},
    {Bug::kNoTakeOver, Promise::kOwnerAwaited},
    {Bug::kCommitWithNoEpoch, Promise::kDeposed},
    {Bug::kEpochForgotten, Promise::kDeposed},
    {Bug::kLeaseClockStops, Promise::kDeposed},
    {Bug::kGpusNotLoaded, Promise::kRoom},
    {Bug::kOwnerUnchecked, Promise::kPrivate},
    {Bug::kEveryoneIsRoot, Promise::kRights},
    {Bug::kQuoteEndsText, Promise::kText},
    {Bug::kPartitionIgnored, Promise::kRefusals},
    {Bug::kReportsNotRepeated, Promise::kResumes},
});
static_assert(kPlanted.size() + 1 == kBugNames.size());

TEST(Faults, TheQuickSetMeetsEveryFaultAndKeepsEveryPromise) {
  EventCounts counts{};
  for (std::uint64_t seed = 1; seed <= kQuickRuns || (seed <= kMostRuns && std::ranges::min(counts) == 0); ++seed) {
    const Scenario scenario{.seed = seed};
    const Outcome outcome = simulate(scenario).value();
    EXPECT_FALSE(outcome.breach) << explain_breach(scenario, outcome);
    std::ranges::transform(counts, outcome.counts, counts.begin(), std::plus());
  }
  for (std::size_t event = 0; event < counts.size(); ++event)
    EXPECT_GT(counts.at(event), 0U) << "there were no " << kEventNames.at(event);
}

// The first number whose run shows it.
std::optional<std::uint64_t> find_breach(Bug bug, Promise promise) {
  for (std::uint64_t seed = 1; seed <= kMostRuns; ++seed) {
    const std::optional<Breach> breach = simulate({.seed = seed, .bug = bug}).value().breach;
    if (breach && breach->promise == promise) return seed;
  }
  return std::nullopt;
}

TEST(Faults, EveryPlantedBugIsCaught) {
  for (const auto& [bug, promise] : std::span(kPlanted).first(kIsSanitized ? 2 : kPlanted.size())) {
    EXPECT_TRUE(find_breach(bug, promise)) << name_of(bug) << " is not seen to break: " << name_of(promise);
  }
}

TEST(Faults, EveryPromiseHasABugThatBreaksIt) {
  for (const std::string_view name : kPromiseNames)
    EXPECT_TRUE(std::ranges::any_of(kPlanted, [&](const auto& planted) { return name_of(planted.second) == name; }))
        << name;
}

TEST(Faults, ANumberAlwaysGivesTheSameRun) {
  const auto trace_of = [](std::uint64_t seed, std::uint64_t& digest) {
    std::string trace;
    digest = simulate({.seed = seed, .trace = [&](std::string_view line) { trace += line; }}).value().digest;
    return trace;
  };
  std::uint64_t earlier = 0;
  for (std::uint64_t seed = 1; seed <= 2; ++seed) {
    const std::uint64_t untraced = simulate({.seed = seed}).value().digest;
    std::uint64_t traced = 0;
    EXPECT_THAT(trace_of(seed, traced), AllOf(HasSubstr("FAULT"), HasSubstr("the faults stop")));
    EXPECT_EQ(traced, untraced);
    EXPECT_NE(std::exchange(earlier, untraced), untraced);
  }
}

TEST(Faults, AFailureGivesItsNumberItsPromiseAndTheWayToReplayIt) {
  const Scenario scenario{.seed = find_breach(Bug::kLaunchBeforeCommit, Promise::kCommitFirst).value(),
                          .bug = Bug::kLaunchBeforeCommit};
  const std::string number = std::to_string(scenario.seed);
  const Outcome outcome = simulate(scenario).value();
  ASSERT_TRUE(outcome.breach);
  EXPECT_THAT(explain_breach(scenario, outcome),
              AllOf(HasSubstr("Run " + number + " breaks"), HasSubstr("orders wait for their commit"),
                    HasSubstr("bench/faults --replay=" + number + " --plant=launch-before-commit")));
}

}  // namespace
}  // namespace muster::faults
