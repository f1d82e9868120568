#include "agent/decisions.h"

#include <gtest/gtest.h>

#include "agent/identity_cache.h"

namespace muster::agent {
namespace {

using launch::Progress;

constexpr std::array kPhases{Phase::kUnknown, Phase::kUnlaunched, Phase::kSupervised, Phase::kOrphaned, Phase::kEnded};

TEST(Decisions, OnlyAnUnknownAttemptIsLaunched) {
  for (const Phase phase : kPhases) EXPECT_EQ(decide(phase, Launch{}) == Action::kLaunch, phase == Phase::kUnknown);
}

TEST(Decisions, EveryStopLeadsToAReport) {
  EXPECT_EQ(decide(Phase::kUnknown, Stop{}), Action::kEndUnlaunched);
  EXPECT_EQ(decide(Phase::kUnlaunched, Stop{}), Action::kEndUnlaunched);
  EXPECT_EQ(decide(Phase::kSupervised, Stop{}), Action::kForward);
  EXPECT_EQ(decide(Phase::kEnded, Stop{}), Action::kRepeatEnd);
}

TEST(Decisions, OrdersForAStepOrASignalEndNoAttempt) {
  for (const Order& order : std::vector<Order>{Stop{.step = StepId{0}}, ExpectStep{}, SendSignal{}, SetSuspended{}}) {
    for (const Phase phase : kPhases) {
      const bool may_run = phase == Phase::kUnlaunched || phase == Phase::kSupervised;
      EXPECT_EQ(decide(phase, order), may_run ? Action::kForward : Action::kNothing);
    }
  }
}

TEST(Decisions, NothingIsForgottenWhileItsProcessesMayLive) {
  EXPECT_EQ(decide(Phase::kSupervised, Forget{}), Action::kKill);
  EXPECT_EQ(decide(Phase::kOrphaned, Forget{}), Action::kNothing);
  EXPECT_EQ(decide(Phase::kEnded, Forget{}), Action::kForget);
}

TEST(Decisions, AnOrderNamesItsAttempt) {
  const AttemptKey key{.job = JobId{3}, .attempt = 1};
  EXPECT_EQ(subject_of(Launch{.job = {.id = key.job, .attempt = key.attempt}}), key);
  EXPECT_EQ(subject_of(ExpectStep{.step = {.attempt = key}}), key);
  EXPECT_EQ(subject_of(Forget{key}), key);
  EXPECT_EQ(subject_of(std::monostate()), std::nullopt);
}

TEST(Verdicts, AnEndIsReportedWhoeverHoldsTheLock) {
  for (const bool locked : {false, true}) {
    EXPECT_EQ(judge({.locked = locked, .progress = Progress::kEnded}), Verdict::kReportEnd);
  }
}

TEST(Verdicts, ALivingSupervisorIsLeftToStartItsJob) {
  EXPECT_EQ(judge({.locked = true, .progress = Progress::kAssigned}), Verdict::kReconnect);
  EXPECT_EQ(judge({.locked = true, .progress = Progress::kStarted}), Verdict::kReconnect);
}

TEST(Verdicts, ARecordIsDiscardedOnlyIfNothingRanAndTheLaunchWillComeAgain) {
  EXPECT_EQ(judge({.progress = Progress::kAssigned}), Verdict::kDiscard);
  EXPECT_EQ(judge({.progress = Progress::kAssigned, .known_to_controller = true}), Verdict::kSweep);
  EXPECT_EQ(judge({.progress = Progress::kStarted}), Verdict::kSweep);
}

TEST(IdentityCache, ServesOnlyTheSameUserAndGroupAndNotForLong) {
  IdentityCache cache;
  const IdentityCache::Clock::time_point now;
  cache.add({.account = {.uid = 5, .gid = 6}, .groups = {6, 7}}, now);
  EXPECT_EQ(cache.find(5, 6, now).value().groups, (std::vector<Gid>{6, 7}));
  EXPECT_FALSE(cache.find(5, 7, now));
  EXPECT_FALSE(cache.find(6, 6, now));
  EXPECT_FALSE(cache.find(5, 6, now + IdentityCache::kLifetime));
}

}  // namespace
}  // namespace muster::agent
