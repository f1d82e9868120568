#include "cluster/petitions.h"

#include "cluster/enrolment.h"
#include "cluster/standing.h"
#include "world.h"

namespace muster::cluster {
namespace {

using std::chrono::days;
using std::chrono::hours;
using test::kAdmin;
using test::kAlice;
using test::kBob;
using test::refusal;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

// Alice is in vision by her group, and sponsors science. Bob is in speech.
Config two_labs() {
  Config config = test::two_hosts();
  config.policy = {.accounts = {{.name = "vision", .groups = {"vision"}},
                                {.name = "science", .sponsors = {"alice"}},
                                {.name = "physics", .parent = "science"},
                                {.name = "speech", .members = {"bob"}}},
                   .limits = {{.per = LimitPer::kUser, .measure = Measure::kGpus, .most = 7},
                              {.scope = LimitScope::kAccount, .name = "speech", .measure = Measure::kJobs, .most = 3}},
                   .quota = 2,
                   .grant_rules = {{.open_to = {.accounts = {"vision"}}, .gpus = 4, .span = days{2}, .rest = days{1}}}};
  return config;
}

class Petitions : public ::testing::Test {
 public:
  Core& core() { return world.core(); }

  Result<Petition> ask(const Caller& caller, std::uint32_t gpus, Seconds span = hours{1}) {
    return file_petition(core(), caller, {.gpus = gpus, .until = core().now() + span, .why = "a deadline"});
  }
  Result<Petition> ask_to_join(const Caller& caller, std::string account) {
    return file_petition(core(), caller, {.kind = PetitionKind::kAccess, .account = std::move(account)});
  }
  std::string decide(const Caller& caller, const Petition& petition, PetitionState state) {
    return refusal(decide_petition(core(), caller, {.kind = petition.kind, .id = petition.id, .state = state}));
  }

  // It is withdrawn if it is not.
  bool is_granted(const Caller& caller, std::uint32_t gpus, Seconds span = hours{1}) {
    const Petition petition = ask(caller, gpus, span).value();
    if (petition.state == PetitionState::kGranted) return true;
    EXPECT_EQ(decide(caller, petition, PetitionState::kWithdrawn), "accepted");
    return false;
  }

  Standing standing(const Caller& caller) { return standing_of(core(), caller, {.uid = caller.uid}).value(); }
  std::uint32_t quota(const Caller& caller) { return standing(caller).quotas.at(0).gpus.value(); }
  std::vector<std::string> accounts(const Caller& caller) {
    std::vector<std::string> names;
    for (const Enrolment& each : enrolments_of(core(), core().look_up(caller.uid))) names.push_back(each.account);
    return names;
  }

  test::World world{two_labs()};
};

TEST_F(Petitions, ARuleGrantsOnlyWithinItsBounds) {
  EXPECT_FALSE(is_granted(kAlice, 5));
  EXPECT_FALSE(is_granted(kAlice, 4, days{3}));
  EXPECT_FALSE(is_granted(kBob, 4));
  EXPECT_EQ(quota(kAlice), 2);
  EXPECT_TRUE(is_granted(kAlice, 4, days{2}));
  EXPECT_EQ(quota(kAlice), 4);
  world.pass(days{2});
  EXPECT_EQ(quota(kAlice), 2);
}

TEST_F(Petitions, ARuleWaitsForTheRest) {
  ASSERT_TRUE(is_granted(kAlice, 3));
  EXPECT_FALSE(is_granted(kAlice, 4));
  world.pass(hours{24});
  EXPECT_FALSE(is_granted(kAlice, 4));
  world.pass(hours{1});
  EXPECT_TRUE(is_granted(kAlice, 4));
}

TEST_F(Petitions, ARuleDoesNotUndoARevocation) {
  ASSERT_EQ(decide(kAlice, ask(kAlice, 4, days{2}).value(), PetitionState::kWithdrawn), "accepted");
  world.pass(days{1});
  const Petition second = ask(kAlice, 4, days{2}).value();
  ASSERT_EQ(decide(kAdmin, second, PetitionState::kRevoked), "accepted");
  EXPECT_EQ(quota(kAlice), 2);
  world.pass(days{2});
  EXPECT_FALSE(is_granted(kAlice, 4));
  world.pass(days{1});
  EXPECT_TRUE(is_granted(kAlice, 4));
}

TEST_F(Petitions, OnlyAnAdminGrantsAQuotaAndMayGrantLess) {
  const Petition petition = ask(kBob, 7).value();
  EXPECT_THAT(decide(kBob, petition, PetitionState::kGranted), HasSubstr("only an admin"));
  EXPECT_THAT(decide(kAlice, petition, PetitionState::kWithdrawn), HasSubstr("another user's"));
  EXPECT_THAT(refusal(file_petition(core(), kBob, {.gpus = 5, .grant_to = kBob.uid})), HasSubstr("only an admin"));
  ASSERT_TRUE(decide_petition(core(), kAdmin, {.id = petition.id, .state = PetitionState::kGranted, .gpus = 5}));
  EXPECT_THAT(decide(kAdmin, petition, PetitionState::kDenied), HasSubstr("granted already"));
  world.settle();
  world.restart_controller();
  EXPECT_EQ(quota(kBob), 5);
  EXPECT_EQ(ask(kBob, 6).value().id, petition.id + 1);
}

TEST_F(Petitions, ASenselessRequestIsRefused) {
  EXPECT_THAT(refusal(ask(kBob, 2)), HasSubstr("is 2 already"));
  EXPECT_THAT(refusal(ask(kBob, 8)), HasSubstr("7 GPUs for each user in the cluster"));
  EXPECT_THAT(refusal(ask(kBob, 4, Seconds{0})), HasSubstr("already passed"));
  EXPECT_THAT(refusal(file_petition(core(), kBob, {.gpus = 4, .why = " "})), HasSubstr("no reason"));
  EXPECT_THAT(refusal(file_petition(core(), kBob, {.gpus = 4, .why = std::string(1025, 'x')})), HasSubstr("1024"));
  EXPECT_THAT(refusal(ask_to_join(kBob, "visoin")), HasSubstr("did you mean vision?"));
  EXPECT_THAT(refusal(ask_to_join(kBob, "Speech")), HasSubstr("already"));
  EXPECT_THAT(core().petitions(), IsEmpty());
}

TEST_F(Petitions, OneThatHasLapsedNeedsANewEnd) {
  const Petition petition = ask(kBob, 4).value();
  EXPECT_THAT(refusal(ask(kBob, 5)), HasSubstr("still open"));
  world.pass(hours{1});
  EXPECT_THAT(standing(kBob).petitions, IsEmpty());
  EXPECT_THAT(decide(kAdmin, petition, PetitionState::kGranted), HasSubstr("already passed"));
  EXPECT_EQ(refusal(ask(kBob, 5)), "accepted");
}

TEST_F(Petitions, AUserMayFileOnlySoMany) {
  for (std::size_t i = 0; i < kPetitionsPerUserAndDay; ++i) ASSERT_FALSE(is_granted(kBob, 4));
  EXPECT_THAT(refusal(ask(kBob, 4)), HasSubstr("within a day"));
  EXPECT_EQ(refusal(ask(kAlice, 4)), "accepted");
  world.pass(days{1});
  EXPECT_EQ(refusal(ask(kBob, 4)), "accepted");
}

TEST_F(Petitions, ASponsorDecidesForTheAccountsBelow) {
  const Petition physics = ask_to_join(kBob, "physics").value();
  const Petition vision = ask_to_join(kBob, "vision").value();
  EXPECT_EQ(list_petitions(core(), kAlice, {.kind = PetitionKind::kAccess}).value().petitions.size(), 1);
  EXPECT_THAT(decide(kAlice, vision, PetitionState::kGranted), HasSubstr("a sponsor"));
  EXPECT_THAT(decide(kBob, physics, PetitionState::kGranted), HasSubstr("a sponsor"));
  ASSERT_EQ(decide(kAlice, physics, PetitionState::kGranted), "accepted");
  EXPECT_THAT(accounts(kBob), ElementsAre("speech", "physics"));
  ASSERT_EQ(decide(kAlice, physics, PetitionState::kRevoked), "accepted");
  EXPECT_THAT(accounts(kBob), ElementsAre("speech"));
}

TEST_F(Petitions, WaitingJobsLoseTheAccountWhenTheGrantEnds) {
  FilePetition grant{
      .kind = PetitionKind::kAccess, .account = "physics", .until = core().now() + hours{1}, .grant_to = kBob.uid};
  ASSERT_EQ(refusal(file_petition(core(), kAlice, grant)), "accepted");
  const JobId job = world.submit({.spec = {.begin = core().now() + hours{2}, .account = "physics"}}, kBob);
  world.pass(hours{3});
  EXPECT_TRUE(world.stored(job).is_barred());

  grant.until.reset();
  ASSERT_EQ(refusal(file_petition(core(), kAlice, grant)), "accepted");
  world.settle();
  EXPECT_EQ(world.status(job), "RUNNING");
}

TEST_F(Petitions, AMembershipForATimeCanBeExtendedAndThenRevokedAtOnce) {
  const auto grant = [&](Seconds span) {
    return file_petition(
        core(), kAlice,
        {.kind = PetitionKind::kAccess, .account = "physics", .until = core().now() + span, .grant_to = kBob.uid});
  };
  ASSERT_TRUE(grant(days{2}));
  EXPECT_THAT(refusal(grant(days{1})), HasSubstr("already"));
  const Petition longer = grant(days{9}).value();
  EXPECT_THAT(accounts(kBob), ElementsAre("speech", "physics"));
  EXPECT_EQ(decide(kAlice, longer, PetitionState::kRevoked), "accepted");
  EXPECT_THAT(accounts(kBob), ElementsAre("speech"));
}

TEST_F(Petitions, AGrantAnswersTheOpenRequest) {
  const Petition asked = ask_to_join(kBob, "physics").value();
  const Petition granted =
      file_petition(core(), kAlice, {.kind = PetitionKind::kAccess, .account = "physics", .grant_to = kBob.uid})
          .value();
  EXPECT_EQ(granted.id, asked.id);
  EXPECT_EQ(granted.decided_by, kAlice.uid);
}

TEST_F(Petitions, TheShareInAStandingCountsMembersWhoHaveNoJobs) {
  const Standing alone = standing(kBob);
  const Standing shared = standing_of(core(), kBob, {.uid = kBob.uid}, {{.account = "speech", .uid = 1003}}).value();
  EXPECT_NEAR(alone.shares.at(0).entitlement, 2.0 * shared.shares.at(0).entitlement, 2);
}

TEST_F(Petitions, TheStandingFollowsJobsAndGrants) {
  const Submit request{.spec = {.resources = Resources{.devices = test::gpus(2)}, .account = "vision"}};
  world.submit(request);
  world.submit(request);
  EXPECT_EQ(standing(kAlice).gpus_within, whole(2));
  EXPECT_THAT(standing(kAlice).jobs_beyond, ElementsAre("2"));
  ASSERT_EQ(standing(kAlice).limits.size(), 1);
  EXPECT_EQ(standing(kAlice).limits[0].used, 4);
  ASSERT_EQ(standing(kBob).limits.size(), 2);
  EXPECT_EQ(standing(kBob).limits[0].used, 0);

  ASSERT_TRUE(is_granted(kAlice, 4));
  EXPECT_EQ(standing(kAlice).gpus_within, whole(4));
  EXPECT_EQ(standing(kAlice).petitions.at(0).why, "a deadline");
  EXPECT_EQ(standing_of(core(), kBob, {.uid = kAlice.uid}).value().petitions.at(0).why, "");
}

}  // namespace
}  // namespace muster::cluster
