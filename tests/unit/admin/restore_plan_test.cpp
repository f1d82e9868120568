#include "admin/restore_plan.h"

#include <gmock/gmock.h>

namespace muster::admin {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

constexpr TimePoint kThen{Seconds{1000}};

TEST(RestorePlan, SkipsAnIdForEachMillisecondAndPassesAnyThatIsKnown) {
  Circumstances circumstances{.backup_time = kThen, .now = kThen + Seconds{60}};
  EXPECT_EQ(plan_restore({.last_job_id = JobId{7}}, circumstances)->last_job_id, JobId{1'060'007});
  circumstances.replaced.last_job_id = JobId{5'000'000};
  EXPECT_EQ(plan_restore({.last_job_id = JobId{7}}, circumstances)->last_job_id, JobId{6'000'000});
}

TEST(RestorePlan, HoldsUnfinishedJobsAndLeavesAnAdminsHoldAsItIs) {
  const auto spec = std::make_shared<const JobSpec>();
  const Snapshot backup{.jobs = {{.spec = spec, .hold = Hold::kByAdmin},
                                 {.spec = spec, .state = JobState::kCompleted},
                                 {.spec = spec, .state = JobState::kRunning}}};
  const std::vector<Job> jobs = plan_restore(backup, {})->jobs;
  ASSERT_EQ(jobs.size(), 2U);
  EXPECT_EQ(jobs[0].hold, Hold::kByAdmin);
  EXPECT_EQ(jobs[1].hold, Hold::kByUser);
}

TEST(RestorePlan, DropsSecretsAndKeepsKeysWhereLaterRevocationsAreNotKnown) {
  const Credential key{.name = {.kind = CredentialKind::kSshKey}};
  const Credential token{.name = {.kind = CredentialKind::kToken}};
  const Snapshot backup{.last_job_id = JobId{7}, .credentials = {key, token}};
  EXPECT_THAT(plan_restore(backup, {})->forgotten_credentials, ElementsAre(token.name));
  Circumstances circumstances{.replaced = {.last_job_id = JobId{0}, .credentials = std::vector<Credential>()}};
  EXPECT_THAT(plan_restore(backup, circumstances)->forgotten_credentials, ElementsAre(token.name));
  circumstances.replaced.last_job_id = JobId{7};
  EXPECT_THAT(plan_restore(backup, circumstances)->forgotten_credentials, ElementsAre(key.name, token.name));
}

TEST(RestorePlan, KeepsRemovalsAlwaysAndLaterJoinsOnlyUnderTheSameAuthority) {
  const Snapshot backup{.members = {{.name = "gone", .key = "a"}, {.name = "rejoined", .key = "b"}},
                        .invitations = {{.digest = "open"}}};
  const Member gone{.name = "gone", .key = "a", .removed = kThen};
  const Member rejoined{.name = "rejoined", .key = "c"};
  Circumstances circumstances{.replaced = {.members = {{gone, rejoined}}}, .same_authority = true};
  EXPECT_THAT(plan_restore(backup, circumstances)->members, ElementsAre(gone, rejoined));
  circumstances.same_authority = false;
  EXPECT_THAT(plan_restore(backup, circumstances)->members, ElementsAre(gone));
  EXPECT_THAT(plan_restore(backup, {})->members, IsEmpty());
  EXPECT_THAT(plan_restore(backup, {})->forgotten_invitations, ElementsAre("open"));
}

}  // namespace
}  // namespace muster::admin
