#include "cluster/announcements.h"

#include "cluster/world.h"
#include "model/notice_rules.h"

namespace muster::test {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::StartsWith;

Config with_notices(NoticeRules rules = {}) {
  Config config = two_hosts();
  config.notices = std::make_shared<const NoticeRules>(std::move(rules));
  return config;
}

Submit mailing(const std::string& types, Submit request = {}) {
  request.spec.name = "fit";
  request.spec.record("mail-type", types);
  return request;
}

std::vector<std::string> field_of_notices(const World& world, std::string Notice::* field = &Notice::subject) {
  std::vector<std::string> found;
  for (const Notice& notice : world.notices()) found.push_back(notice.*field);
  return found;
}

JobId task_of(World& world, JobId array, std::uint32_t task) { return world.core().state().find_task(array, task)->id; }

// The subjects here are those that Slurm 22.05 gave its mail program.
TEST(Mail, FollowsAJobThroughARequeueToItsFailure) {
  World world(with_notices());
  const JobId job = world.submit(mailing("all"));
  world.pass(9s);
  ASSERT_TRUE(world.act({job}, RequeueJob{}));
  world.finish_stopping();
  world.exit_script(job, 3);
  EXPECT_THAT(field_of_notices(world),
              ElementsAre("Slurm Job_id=1 Name=fit Began, Queued time 00:00:00",
                          "Slurm Job_id=1 Name=fit Requeued, Run time 00:00:09",
                          "Slurm Job_id=1 Name=fit Began, Queued time 00:00:00",
                          "Slurm Job_id=1 Name=fit Failed, Run time 00:00:00, FAILED, ExitCode 3"));
  EXPECT_EQ(world.notices().front().to, "alice");
}

TEST(Mail, EndCoversAFailureButFailDoesNotCoverACancellation) {
  World world(with_notices());
  world.exit_script(world.submit(mailing("END")), 3);
  world.exit_script(world.submit(mailing("FAIL")));
  ASSERT_TRUE(world.act({world.submit(mailing("FAIL", {.hold = true}))}, CancelJob{}));
  ASSERT_TRUE(world.act({world.submit(mailing("ALL", {.hold = true}))}, CancelJob{}));
  world.submit(mailing("INVALID_DEPEND", {.dependency = "afterok:1"}));
  EXPECT_THAT(field_of_notices(world),
              ElementsAre("Slurm Job_id=1 Name=fit Ended, Run time 00:00:00, FAILED, ExitCode 3",
                          "Slurm Job_id=4 Name=fit Ended, Run time 00:00:00, CANCELLED, ExitCode 0",
                          "Slurm Job_id=5 Name=fit Invalid dependency"));
}

TEST(Mail, TellsOfEachShareOfTheTimeLimitOnce) {
  World world(with_notices());
  world.submit(mailing("FAIL,TIME_LIMIT,TIME_LIMIT_50,TIME_LIMIT_90", {.spec = {.time_limit = 10min}}));
  world.pass(5min - 1s);
  EXPECT_THAT(world.notices(), IsEmpty());
  world.pass(1s);
  world.restart_controller();
  world.connect("n1");
  world.pass(4min);
  world.pass(1min);
  world.finish_stopping();
  EXPECT_THAT(field_of_notices(world),
              ElementsAre("Slurm Job_id=1 Name=fit Reached 50% of time limit, Run time 00:05:00",
                          "Slurm Job_id=1 Name=fit Reached 90% of time limit, Run time 00:09:00",
                          "Slurm Job_id=1 Name=fit Reached time limit, Run time 00:10:00",
                          "Slurm Job_id=1 Name=fit Failed, Run time 00:10:00, TIMEOUT, ExitCode 0"));
}

TEST(Mail, AnArrayIsOneJobUnlessEachTaskIsAskedFor) {
  World world(with_notices());
  const JobId array = world.submit(mailing("ALL", {.array = "0-2%1"}));
  for (const int task : {0, 1, 2}) world.exit_script(task_of(world, array, task), task);
  const JobId other = world.submit(mailing("END,ARRAY_TASKS", {.array = "0-1"}));
  world.exit_script(task_of(world, other, 0));
  EXPECT_THAT(field_of_notices(world),
              ElementsAre("Slurm Array Summary Job_id=1_* (1) Name=fit Began",
                          "Slurm Array Summary Job_id=1_* (1) Name=fit Failed, Mixed, ExitCode [0-2]",
                          "Slurm Array Task Job_id=4_0 (5) Name=fit Ended, Run time 00:00:00, COMPLETED, ExitCode 0"));
  EXPECT_THAT(world.notices().at(1).body, HasSubstr("1 COMPLETED, 2 FAILED"));
}

TEST(Mail, TellsOnceThatTasksOfAnArrayWereRequeuedOrRanOutOfTime) {
  World world(with_notices());
  const JobId array = world.submit(mailing("REQUEUE,TIME_LIMIT", {.spec = {.time_limit = 10min}, .array = "0-2"}));
  world.exit_script(task_of(world, array, 2));
  for (const int task : {0, 1}) ASSERT_TRUE(world.act({task_of(world, array, task)}, RequeueJob{}));
  world.finish_stopping();
  world.pass(10min);
  world.finish_stopping();
  EXPECT_THAT(field_of_notices(world), ElementsAre(HasSubstr("Requeued"), HasSubstr("Reached time limit")));
}

TEST(Mail, IsNotMadeUnaskedOrWhereItIsOffOrInACopyOfTheCore) {
  World plain(with_notices());
  plain.exit_script(plain.submit());
  plain.exit_script(plain.submit(mailing("NONE")));
  EXPECT_THAT(plain.notices(), IsEmpty());

  World off(with_notices({.mail = false}));
  off.exit_script(off.submit(mailing("ALL")));
  EXPECT_THAT(off.notices(), IsEmpty());

  const Job& job = plain.core().job(plain.submit(mailing("ALL")));
  cluster::Core copy(plain.core(), std::array{&job});
  announce(copy, cluster::Occasion::kStarted, job);
  EXPECT_THAT(copy.take_output().changes.notices, IsEmpty());
}

TEST(Webhooks, HearOfTheirOwnEventsUsersAndPartitions) {
  Config config =
      with_notices({.webhooks = {{.name = "failures", .events = {WebhookEvent::kFail}},
                                 {.name = "bobs", .events = {WebhookEvent::kEnd}, .users = {"bob"}},
                                 {.name = "guests", .events = {WebhookEvent::kPreemption}, .partitions = {"general"}},
                                 {.name = "owners", .events = {WebhookEvent::kPreemption}, .partitions = {"debug"}}}});
  config.partitions[1].policy.tier = 2;
  World world(config);
  world.exit_script(world.submit());
  world.exit_script(world.submit({.spec = {.name = "fit"}}, kBob), 1);
  world.submit({.spec = {.resources = Resources{.min_nodes = 2, .exclusive = true}}});
  world.submit({.spec = {.resources = Resources{.partitions = {"debug"}}}});
  EXPECT_THAT(field_of_notices(world, &Notice::to), ElementsAre("failures", "bobs", "guests"));
  EXPECT_EQ(world.notices().front().subject, "[cluster] Job 2 (fit) of bob failed with exit code 1 after 00:00:00.");
  EXPECT_THAT(world.notices().back().subject, HasSubstr("has 120 s to stop: job 4 needs the room"));
}

TEST(Webhooks, ForAnAccountHearOfItsMembersQuotas) {
  Config config = with_notices(
      {.mail = false, .webhooks = {{.name = "lab", .events = {WebhookEvent::kQuota}, .accounts = {"vision"}}}});
  config.policy.accounts = {{.name = "vision", .members = {"alice"}}, {.name = "speech", .members = {"bob"}}};
  World world(config);
  for (const Uid uid : {kAlice.uid, kBob.uid})
    announce(world.core(), {.state = PetitionState::kRevoked, .uid = uid, .gpus = 16, .decided_by = uid});
  world.settle();
  EXPECT_THAT(field_of_notices(world), ElementsAre(EndsWith("is given back by alice.")));
}

TEST(PetitionNotices, GoToThoseWhoDecideAndThenToTheAskerToo) {
  Config config = with_notices({.mail_domain = "lab.example", .admin_mail = {"ops@it.example"}});
  config.policy.accounts = {{.name = "lab", .sponsors = {"bob"}}, {.name = "vision", .parent = "lab"}};
  World world(config);
  Petition petition{.id = 7, .kind = PetitionKind::kQuota, .uid = kAlice.uid, .gpus = 16, .why = "a\npaper"};
  announce(world.core(), petition);
  petition.kind = PetitionKind::kAccess;
  petition.account = "vision";
  petition.state = PetitionState::kDenied;
  petition.decided_by = kBob.uid;
  announce(world.core(), petition);
  world.settle();
  EXPECT_THAT(field_of_notices(world, &Notice::to),
              ElementsAre("ops@it.example", "alice@lab.example", "bob@lab.example"));
  EXPECT_THAT(world.notices().front().body, StartsWith(R"(alice asks for 16 GPUs: "a\npaper".)"));
  EXPECT_THAT(world.notices().back().subject, EndsWith("access request 7 of alice is denied"));
}

}  // namespace
}  // namespace muster::test
