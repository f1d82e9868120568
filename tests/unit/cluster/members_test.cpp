#include "cluster/members.h"

#include "world.h"

namespace muster::cluster {
namespace {

using test::kAdmin;
using test::refusal;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

class Members : public ::testing::Test {
 public:
  void invite(const std::string& digest, Invite request = {.lifetime = Seconds{60}, .uses = 1}) {
    ASSERT_EQ(refusal(add_invitation(core, kAdmin, request, digest)), "accepted");
  }

  std::string join(std::string_view digest, std::string name, std::string key, std::int64_t cpus = 4) {
    return refusal(enrol(core, digest,
                         {.name = std::move(name),
                          .role = Role::kLogin,
                          .admin = true,
                          .key = std::move(key),
                          .hardware = {.cpus = whole(cpus), .memory = {1000}}}));
  }

  Core core{
      {.hosts = {{.name = "head", .cpus = kWhole, .memory = {1}, .local = true}, {.name = "big", .memory = {500}}},
       .partitions = {{.name = "all"}, {.name = "some", .hosts = {"big", "n1"}}},
       .network = Network{}},
      {},
      TimePoint(Seconds{1'800'000'000})};
};

TEST_F(Members, TheInvitationFixesTheRole) {
  invite("t");
  ASSERT_EQ(join("t", "n1", "k"), "accepted");
  EXPECT_EQ(core.find_member("n1")->role, Role::kCompute);
  EXPECT_FALSE(core.find_member("n1")->admin);
}

TEST_F(Members, OnlyTheSameApplicantMayRepeatASpentToken) {
  invite("t");
  ASSERT_EQ(join("t", "n1", "k"), "accepted");
  EXPECT_EQ(join("t", "n1", "k"), "accepted");
  EXPECT_THAT(join("t", "n1", "other"), HasSubstr("spent"));
  EXPECT_THAT(join("t", "n2", "k"), HasSubstr("spent"));
  ASSERT_TRUE(remove_hosts(core, kAdmin, {.hosts = "n1"}));
  EXPECT_THAT(join("t", "n1", "k"), HasSubstr("spent"));
  EXPECT_THAT(refusal(identify(core, "n1", "k")), HasSubstr("revoked"));
}

TEST_F(Members, ARefusedApplicantLeavesTheTokenWhole) {
  invite("t");
  EXPECT_THAT(join("t", "head", "k"), HasSubstr("controller's own machine"));
  EXPECT_THAT(join("t", "../x", "k"), HasSubstr("not a valid name"));
  EXPECT_THAT(join("t", "n1", "k", -1), HasSubstr("no CPUs"));
  EXPECT_THAT(join("unknown", "n1", "k"), HasSubstr("not one that this cluster knows"));
  EXPECT_EQ(join("t", "n1", "k"), "accepted");
}

TEST_F(Members, HostsEnterTheirPartitionsWithWhatTheFileSaysOfThem) {
  EXPECT_THAT(core.inventory().find_partition("all")->config.hosts, ElementsAre("head"));
  invite("t", {.lifetime = Seconds{60}, .uses = 2});
  invite("login", {.role = Role::kLogin, .lifetime = Seconds{60}, .uses = 1});
  ASSERT_EQ(join("t", "big", "k1"), "accepted");
  ASSERT_EQ(join("t", "n2", "k2"), "accepted");
  ASSERT_EQ(join("login", "desk", "k3"), "accepted");
  EXPECT_THAT(core.inventory().find_partition("all")->config.hosts, ElementsAre("big", "head", "n2"));
  EXPECT_THAT(core.inventory().find_partition("some")->config.hosts, ElementsAre("big"));
  note_hardware(core, "big", {.cpus = whole(6), .memory = {2000}});
  EXPECT_EQ(core.inventory().find_host("big")->config.cpus, whole(6));
  EXPECT_EQ(core.inventory().find_host("big")->config.memory, Mebibytes{500});
}

TEST(Reconfigure, KeepsEveryJobsPlaceAndHoldings) {
  test::World world;
  const JobId running = world.submit({.spec = {.resources = Resources{.required_hosts = "n2"}}});
  const Room free = world.core().inventory().find_host("n2")->free;
  Config config = test::two_hosts();
  config.hosts.insert(config.hosts.begin(), {.name = "n0", .cpus = kWhole, .memory = {1}});
  world.core().reconfigure(config);
  world.settle();
  EXPECT_EQ(world.status(running), "RUNNING");
  EXPECT_EQ(world.core().inventory().find_host("n2")->free, free);
  EXPECT_TRUE(world.core().inventory().find_host("n2")->takes_jobs());
  EXPECT_FALSE(world.core().inventory().find_host("n0")->takes_jobs());
}

}  // namespace
}  // namespace muster::cluster
