#include "cluster/job_actions.h"
#include "cluster/petitions.h"
#include "cluster/review.h"
#include "cluster/submit.h"
#include "cluster/world.h"
#include "model/config_file.h"

namespace muster::test {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

const cluster::Caller kStranger{.uid = 1003, .gid = 1003};

// The world's clock starts at 2027-01-15T08:00Z.
Config site(const std::string& policy) {
  const std::string hosts = "\n[[hosts]]\nnames = 'n[1-2]'\ncpus = 8\nmemory = 16000\ngpus = 4\n";
  Result<Config> config = parse_config(policy + hosts, "f", {.name = "desk"});
  EXPECT_EQ(refusal(config), "accepted");
  return std::move(config).value();
}

const std::string kLab = R"(
  qos = [{ name = 'normal', default = true, max_time = '1d' }, { name = 'long', max_time = '7d' }, { name = 'idle' }]
  accounts = [{ name = 'general', members = ['alice', 'bob'], qos = ['normal', 'idle'] },
              { name = 'science', max_time = '3d' },
              { name = 'vision', parent = 'science', groups = ['vision'] }]
  partitions = [{ name = 'open', default_time = '2d' },
                { name = 'owned', hosts = 'n2', accounts = ['science'] },
                { name = 'friends', users = ['carol'], groups = ['vision'] },
                { name = 'spare', qos = ['idle'], max_time = '4h' }]
)";

Submit held(JobSpec spec = {}) { return {.spec = std::move(spec), .hold = true}; }
JobSpec in(std::vector<std::string> partitions) {
  return {.resources = Resources{.partitions = std::move(partitions)}};
}
JobSpec with_gpus(std::uint32_t count) { return {.resources = Resources{.devices = gpus(count)}}; }

JobSpec with(std::string_view option, std::string_view value, JobSpec spec = {}) {
  spec.record(option, value);
  return spec;
}

class Site : public World {
 public:
  explicit Site(const std::string& policy) : World(site(policy)) {}

  // "ACCOUNT QOS PARTITIONS", or the refusal.
  std::string terms(JobSpec spec, const cluster::Caller& caller = kAlice) {
    const Result<JobId> id = try_submit(held(std::move(spec)), caller);
    return id ? terms_of(*id) : refusal(id);
  }

  std::string terms_of(JobId id) {
    const Job& job = stored(id);
    return job.spec->account + " " + std::string(job.spec->qos()) + " " + partition_text(job);
  }

  std::vector<std::string> warnings(JobSpec spec) {
    spec.work_dir = "/";
    return cluster::submit(core(), kAlice, {.spec = std::move(spec), .payload = {.script = "#!/bin/sh"}})->warnings;
  }

  std::string edit(JobId id, std::vector<JobEdit> edits, const cluster::Caller& caller = kAlice) {
    return refusal(act({.id = id}, EditJob{std::move(edits)}, caller));
  }

  std::string reload(const std::string& policy) {
    core().reconfigure(site(policy));
    const std::optional<std::string> warning = review_waiting_jobs(core());
    settle();
    return warning.value_or("");
  }
};

TEST(Entitlement, WithNoPolicyNamesAreLabelsAndNobodyIsLookedUp) {
  Site world("");
  world.core().look_up = [](Uid) -> Person { throw std::logic_error("looked up"); };
  EXPECT_EQ(world.terms(with("qos", "High", {.account = "any"})), "any High general");
  EXPECT_THAT(world.warnings(with("qos", "normal")), IsEmpty());
  EXPECT_THAT(world.warnings(with("qos", "high", with("reservation", "r"))),
              ElementsAre(HasSubstr("--qos has no effect"), HasSubstr("--reservation has no effect")));
  const JobId id = world.submit({.spec = with("reservation", "r", {.in_reservation = true})});
  EXPECT_EQ(world.status(id), "RUNNING");
  EXPECT_EQ(world.edit(id, {{"Account", "other"}, {"QOS", "low"}}), "accepted");
}

TEST(Entitlement, TheDefaultsAreTheFirstAccountAndQosThatThePartitionTakes) {
  Site world(kLab);
  EXPECT_EQ(world.terms({}), "general normal open");
  EXPECT_EQ(world.terms(in({"owned"})), "vision normal owned");
  EXPECT_EQ(world.terms(in({"open", "owned"})), "vision normal open,owned");
  EXPECT_EQ(world.terms(in({"spare"})), "general idle spare");
  EXPECT_EQ(world.terms(with("qos", "LONG")), "vision long open");
  EXPECT_EQ(world.terms({.account = "Vision"}), "vision normal open");
}

TEST(Entitlement, QosNeedsNoAccounts) {
  Site world("qos = [{ name = 'low' }, { name = 'usual', default = true }]");
  EXPECT_EQ(world.terms({.account = "any"}), "any usual general");
  EXPECT_EQ(world.terms(with("qos", "low")), " low general");
  EXPECT_THAT(world.terms(with("qos", "usuall")), AllOf(StartsWith("Invalid qos"), HasSubstr("did you mean usual?")));
}

TEST(Entitlement, ARefusalNamesTheCauseAndTheWayIn) {
  Site world(kLab);
  const auto bad_account = StartsWith("Invalid account or account/partition combination specified: ");
  EXPECT_THAT(world.terms({.account = "vision"}, kBob),
              AllOf(bad_account, HasSubstr("bob is not a member"), HasSubstr("`muster access request vision`")));
  EXPECT_THAT(world.terms({.account = "science"}), HasSubstr("not a member of science"));
  EXPECT_THAT(world.terms({.account = "vison"}), AllOf(bad_account, HasSubstr("did you mean vision?")));
  EXPECT_THAT(world.terms({}, kStranger), AllOf(bad_account, HasSubstr("is in no account")));
  EXPECT_THAT(world.terms({}, kAdmin), HasSubstr("is in no account"));
  EXPECT_THAT(world.terms(in({"owned"}), kBob), AllOf(bad_account, HasSubstr("request science"), HasSubstr("open")));
  EXPECT_THAT(world.terms({.resources = Resources{.partitions = {"owned"}}, .account = "general"}),
              HasSubstr("use --account=vision"));
  EXPECT_THAT(world.terms(in({"friends"}), kBob), StartsWith("User's group not permitted to use this partition"));
  EXPECT_THAT(world.terms(with("qos", "long"), kBob), AllOf(StartsWith("Invalid qos"), HasSubstr("normal, idle")));
  EXPECT_THAT(world.terms(with("qos", "normal", in({"spare"}))), HasSubstr("use --qos=idle"));
  EXPECT_THAT(world.terms(in({"open", "nowhere"})), StartsWith("Invalid partition name"));
}

TEST(Entitlement, TheDefaultAccountAndAGrantLetPeopleIn) {
  Site world("cluster.default_account = 'general'" + kLab);
  EXPECT_EQ(world.terms({}, kStranger), "general normal open");
  world.core().put_petition(
      {.id = 1, .kind = PetitionKind::kAccess, .state = PetitionState::kGranted, .uid = kBob.uid, .account = "vision"});
  EXPECT_EQ(world.terms(in({"owned"}), kBob), "vision normal owned");
}

TEST(Entitlement, OfSeveralPartitionsThoseThatTakeTheJobAreKept) {
  Site world(kLab);
  EXPECT_EQ(world.terms(in({"owned", "open", "spare"}), kBob), "general normal open");
  JobSpec spec = with("qos", "idle", in({"spare", "open"}));
  spec.time_limit = 5h;
  EXPECT_EQ(world.terms(spec), "general idle open");
  EXPECT_THAT(world.warnings(spec), ElementsAre(AllOf(HasSubstr("left out"), HasSubstr("4:00:00 of spare"))));
}

TEST(Entitlement, TheShortestTimeLimitHolds) {
  Site world(kLab);
  EXPECT_EQ(world.stored(world.submit(held())).time_limit, 24h);
  EXPECT_EQ(world.stored(world.submit(held(with("qos", "long")))).time_limit, 48h);
  EXPECT_EQ(world.stored(world.submit({})).limit_time(), world.core().now() + 24h);
  EXPECT_THAT(world.terms({.time_limit = 25h, .account = "vision"}),
              AllOf(StartsWith("Job violates accounting/QOS policy"), HasSubstr("QOSMaxWallDurationPerJobLimit"),
                    HasSubstr("QOS normal"), HasSubstr("--qos among long, idle")));
  EXPECT_THAT(world.terms(with("qos", "long", {.time_limit = 73h})),
              AllOf(HasSubstr("AssocMaxWall"), HasSubstr("3-00:00:00 of the account science")));
  EXPECT_EQ(world.terms(with("qos", "long", {.time_limit = 72h})), "vision long open");
  EXPECT_THAT(world.terms({.time_limit = kUnlimited}), HasSubstr("MaxWall"));
}

const std::string kLimits = R"(
  limits.user = { gpus = 3, submitted_jobs = 5 }
  partitions = [{ name = 'large' }, { name = 'small', limits = { job.cpus = 2, user.submitted_jobs = 1 } }]
)";

TEST(Limits, WhatCouldNeverRunIsRefusedByName) {
  Site world(kLimits);
  EXPECT_THAT(world.terms(with_gpus(4)), AllOf(HasSubstr("3 GPUs for each user"), HasSubstr("it needs 4 GPUs")));
  EXPECT_THAT(world.terms({.resources = Resources{.exclusive = true}}), HasSubstr("3 GPUs for each user"));
  EXPECT_THAT(world.terms({.resources = Resources{.partitions = {"small"}, .tasks = 3}}),
              HasSubstr("2 CPUs for each job"));
  EXPECT_EQ(world.terms(with_gpus(3)), "  large");
}

TEST(Limits, EachTaskOfAnArrayIsASubmittedJob) {
  Site world(kLimits);
  EXPECT_THAT(refusal(world.try_submit({.array = "0-5"})), HasSubstr("each task of an array counts"));
  const JobId array = world.submit({.array = "0-3", .hold = true});
  EXPECT_THAT(refusal(world.try_submit({.array = "0-1"})), HasSubstr("this would make 6"));
  EXPECT_EQ(world.terms({}, kBob), "  large");
  EXPECT_THAT(world.edit(array, {{"Partition", "small"}}), HasSubstr("1 submitted job for each user"));
  EXPECT_EQ(refusal(world.act({.id = array, .tasks = IndexSet(2)}, EditJob{{{"Partition", "small"}}}, kAlice)),
            "accepted");
  EXPECT_EQ(world.terms(in({"small", "large"})), "  large");
  EXPECT_EQ(world.edit(array, {{"TimeLimit", "5"}}), "accepted");
}

TEST(Limits, AnEndedJobCannotBeRequeuedPastThem) {
  Site world(kLimits);
  const JobId first = world.submit({.spec = in({"small"})});
  world.exit_script(first);
  world.submit({.spec = in({"small"})});
  EXPECT_THAT(refusal(world.act({.id = first}, RequeueJob{}, kAlice)), HasSubstr("1 submitted job"));
}

const std::string kDefaults = R"(
  partitions = [{ name = 'gpu', default_gpus = 1, default_cpus_per_gpu = 3, default_memory_per_gpu = '2000M' },
                { name = 'cpu' }]
)";

Totals totals(std::int64_t cpus, std::int64_t memory, std::uint32_t gpus) {
  return {.nodes = 1, .tasks = 1, .cpus = whole(cpus), .memory = {memory}, .gpus = gpus};
}

TEST(Defaults, FillInOnlyWhatAJobDoesNotSay) {
  Site world(kDefaults);
  const auto size = [&](JobSpec spec) { return world.stored(world.submit(held(std::move(spec)))).requested; };
  EXPECT_EQ(size({}), totals(3, 2000, 1));
  EXPECT_EQ(size(with_gpus(2)), totals(6, 4000, 2));
  EXPECT_EQ(size({.resources = Resources{.cpus_per_task = 1}}), totals(1, 2000, 1));
  EXPECT_EQ(size({.resources = Resources{.memory = {MemoryScope::kPerNode, {50}}}}), totals(3, 50, 1));
  EXPECT_EQ(size({.declines_gpus = true}), totals(1, 2000, 0));
  EXPECT_EQ(totals_of(world.stored(world.submit({.spec = {.resources = Resources{.exclusive = true}}})).allocation),
            totals(8, 16'000, 4));
  EXPECT_THAT(world.terms(with_gpus(3)), HasSubstr("gpu adds --cpus-per-gpu=3 --mem-per-gpu=2000M"));
  EXPECT_EQ(world.terms({.resources = Resources{.partitions = {"gpu", "cpu"}, .devices = gpus(3)}}), "  cpu");
}

TEST(Defaults, FollowAnEdit) {
  Site world(kDefaults);
  const JobId id = world.submit(held());
  const auto after = [&](std::vector<JobEdit> edits) {
    EXPECT_EQ(world.edit(id, std::move(edits)), "accepted");
    return world.stored(id).requested;
  };
  EXPECT_EQ(after({{"Partition", "cpu"}}), totals(1, 2000, 0));
  EXPECT_EQ(after({{"Partition", "gpu"}}), totals(3, 2000, 1));
  EXPECT_EQ(after({{"Comment", "x"}}), totals(3, 2000, 1));
  EXPECT_EQ(after({{"TresPerJob", "gres/gpu:2"}}), totals(6, 4000, 2));
  EXPECT_THAT(world.edit(id, {{"TresPerJob", "h100:2"}}), HasSubstr("configuration is not available"));
  EXPECT_EQ(after({{"TresPerJob", "2"}}), totals(6, 4000, 2));
  EXPECT_EQ(after({{"CPUsPerTask", "1"}}), totals(1, 4000, 2));
  EXPECT_EQ(after({{"TresPerJob", "gres/gpu=0"}}), totals(1, 2000, 0));
  EXPECT_EQ(after({{"Gres", "gpu:4"}}), totals(1, 8000, 4));
  EXPECT_EQ(after({{"Gres", "none"}}), totals(1, 2000, 0));
}

TEST(Edits, MeetTheSameChecksAsASubmission) {
  Site world("limits.job.gpus = 2" + kLab);
  const JobId id = world.submit(held({.time_limit = 10h}), kBob);
  EXPECT_THAT(world.edit(id, {{"Account", "vision"}}, kBob), HasSubstr("not a member"));
  EXPECT_THAT(world.edit(id, {{"Account", "vision"}}, kAdmin), HasSubstr("bob is not a member"));
  EXPECT_THAT(world.edit(id, {{"QOS", "long"}}, kBob), HasSubstr("may not use long"));
  EXPECT_THAT(world.edit(id, {{"Partition", "owned"}}, kBob), HasSubstr("only for the account science"));
  EXPECT_THAT(world.edit(id, {{"Partition", "spare"}}, kBob), HasSubstr("4:00:00 of spare"));
  EXPECT_THAT(world.edit(id, {{"TimeLimit", "2-0"}}, kBob), HasSubstr("MaxWall"));
  EXPECT_THAT(world.edit(id, {{"Gres", "gpu:3"}}, kBob), HasSubstr("2 GPUs for each job"));
  EXPECT_THAT(world.edit(id, {{"ReservationName", "r"}}, kBob), HasSubstr("there is no reservation"));
  EXPECT_EQ(world.terms_of(id), "general normal open");
}

TEST(Edits, ALongLimitCannotBeCarriedIntoAShortQos) {
  Site world(kLab);
  const JobId id = world.submit(held(with("qos", "long", {.time_limit = 60h})));
  EXPECT_THAT(world.edit(id, {{"QOS", ""}}), HasSubstr("MaxWall"));
  EXPECT_EQ(world.edit(id, {{"QOS", ""}, {"TimeLimit", "60"}}), "accepted");
  EXPECT_EQ(world.terms_of(id), "vision normal open");

  EXPECT_EQ(world.edit(id, {{"TimeLimit", "9-0"}}, kAdmin), "accepted");
  EXPECT_EQ(world.edit(id, {{"NumTasks", "2"}}), "accepted");
  EXPECT_EQ(world.stored(id).time_limit, 9 * 24h);
}

TEST(Edits, AnEmptyValueGivesTheDefaultAndItsTimeLimit) {
  Site world(kLab);
  const JobId id = world.submit(held({.account = "vision"}));
  EXPECT_EQ(world.edit(id, {{"QOS", "long"}}), "accepted");
  EXPECT_EQ(world.stored(id).time_limit, 48h);
  EXPECT_EQ(world.edit(id, {{"QOS", ""}, {"Account", ""}}), "accepted");
  EXPECT_EQ(world.terms_of(id), "general normal open");
  EXPECT_EQ(world.stored(id).time_limit, 24h);
}

TEST(Edits, AStartedJobKeepsItsTerms) {
  Site world(kLab);
  const JobId id = world.submit({.spec = with("qos", "idle")});
  EXPECT_THAT(world.edit(id, {{"QOS", "normal"}}), StartsWith("Job is no longer pending"));
  EXPECT_THAT(world.edit(id, {{"Account", "vision"}}), StartsWith("Job is no longer pending"));
  EXPECT_EQ(world.edit(id, {{"MailType", "end,fail,End"}, {"MailUser", "a@example.org"}}), "accepted");
  EXPECT_EQ(world.stored(id).spec->recorded_value("mail-type"), "END,FAIL");
  EXPECT_THAT(world.edit(id, {{"MailType", "sometimes"}}), StartsWith("Invalid MailType value"));
  EXPECT_THAT(world.edit(id, {{"MailUser", "a@example.org\nBcc: b"}}), HasSubstr("no mail can go to"));
}

const std::string kReserved = R"(
  partitions = [{ name = 'all' }, { name = 'first', hosts = 'n1' }]
  reservations = [{ name = 'class', hosts = 'n2', start = '2027-01-15T09:00Z', duration = '2h', groups = ['vision'] },
                  { name = 'repair', hosts = 'n1', start = '2027-02-01T00:00Z', duration = '1h', maintenance = true },
                  { name = 'past', start = '2027-01-01T00:00Z', duration = '1h', users = ['alice'] }]
)";

TEST(ReservedJobs, MustBeLetInAndFit) {
  Site world(kReserved);
  EXPECT_THAT(world.terms(with("reservation", "clas")),
              AllOf(StartsWith("Requested reservation is invalid"), HasSubstr("did you mean class?")));
  EXPECT_THAT(world.terms(with("reservation", "past")), HasSubstr("past ended at"));
  EXPECT_THAT(world.terms(with("reservation", "class"), kBob), StartsWith("Access denied to requested reservation"));
  EXPECT_THAT(world.terms(with("reservation", "repair")), HasSubstr("only for admins"));
  EXPECT_EQ(world.terms(with("reservation", "repair"), kAdmin), "  all");
  EXPECT_THAT(world.terms(with("reservation", "class", in({"first"}))), HasSubstr("it would fit in all"));
  EXPECT_THAT(world.terms(with("reservation", "class", {.resources = Resources{.min_nodes = 2}})),
              HasSubstr("class has n2"));
  EXPECT_THAT(world.terms(with("reservation", "class", {.begin = world.core().now() + 3h})),
              HasSubstr("before the job may begin"));
  EXPECT_THAT(world.warnings(with("reservation", "class", {.time_limit = 3h})),
              ElementsAre(HasSubstr("2:00:00 at most")));
}

TEST(ReservedJobs, WaitForItAndCanLeaveIt) {
  Site world(kReserved);
  const JobId stays = world.submit({.spec = with("reservation", "class", {.time_limit = 10min})});
  const JobId leaves = world.submit({.spec = with("reservation", "class", {.time_limit = 10min})});
  EXPECT_EQ(world.status(stays), "PENDING Reservation");
  EXPECT_EQ(world.edit(leaves, {{"ReservationName", ""}}), "accepted");
  EXPECT_EQ(world.status(leaves), "RUNNING");
  world.exit_script(leaves);
  world.pass(1h);
  EXPECT_EQ(hostlist_of(world.stored(stays).allocation), "n2");
}

TEST(ReservedJobs, AJobLongerThanEveryGapIsRefused) {
  Site world(
      "partitions = [{ name = 'all', default_time = '1h' }]\n"
      "reservations = [{ name = 'nightly', hosts = 'n1', start = '2027-01-15T20:00Z', duration = '4h', repeat = '1d' "
      "}]");
  EXPECT_EQ(world.terms({.time_limit = 21h}), "  all");
  EXPECT_EQ(world.terms({.resources = Resources{.min_nodes = 2}, .time_limit = 20h}), "  all");
  EXPECT_THAT(world.terms({.resources = Resources{.min_nodes = 2}, .time_limit = 21h}),
              HasSubstr("20:00:00 between the rounds of the reservation nightly"));
}

const std::string kWithAlice = "accounts = [{ name = 'a', members = ['alice'] }, { name = 'b', members = ['alice'] }]";
const std::string kOnlyB = "accounts = [{ name = 'b', members = ['alice'] }]";

TEST(Review, AJobThatLosesItsAccountWaitsUntilItIsBack) {
  Site world(kWithAlice);
  const JobId id = world.submit({.spec = {.begin = world.core().now() + 1h, .account = "a"}});
  EXPECT_THAT(world.reload(kOnlyB), HasSubstr("waiting job 1 "));
  world.pass(2h);
  EXPECT_EQ(world.status(id), "PENDING AccountingPolicy");
  EXPECT_THAT(world.stored(id).problem.str(), HasSubstr("there is no account 'a'"));
  EXPECT_EQ(refusal(world.act({.id = id}, ReleaseJob{})), "accepted");
  EXPECT_EQ(world.edit(id, {{"Comment", "x"}}), "accepted");
  EXPECT_EQ(world.status(id), "PENDING AccountingPolicy");
  EXPECT_EQ(world.reload(kWithAlice), "");
  EXPECT_EQ(world.status(id), "RUNNING");
  EXPECT_EQ(world.stored(id).problem.str(), "");
}

TEST(Review, ARunningJobGoesOnButIsCheckedWhenItIsRequeued) {
  Site world(kWithAlice);
  const JobId id = world.submit({.spec = {.account = "a"}});
  EXPECT_EQ(world.reload(kOnlyB), "");
  EXPECT_EQ(world.status(id), "RUNNING");
  EXPECT_EQ(refusal(world.act({.id = id}, RequeueJob{})), "accepted");
  world.finish_stopping();
  EXPECT_EQ(world.status(id), "PENDING AccountingPolicy");
  EXPECT_EQ(world.edit(id, {{"Account", "b"}}), "accepted");
  EXPECT_EQ(world.status(id), "RUNNING");
}

TEST(Review, FollowsDecisionsOnAccess) {
  Site world(kWithAlice);
  const FilePetition grant{.kind = PetitionKind::kAccess, .account = "a", .grant_to = kBob.uid};
  const std::uint64_t first = file_petition(world.core(), kAdmin, grant).value().id;
  const JobId id = world.submit(held({.account = "a"}), kBob);
  const DecidePetition revoke{.kind = PetitionKind::kAccess, .id = first, .state = PetitionState::kRevoked};
  EXPECT_EQ(refusal(decide_petition(world.core(), kAdmin, revoke)), "accepted");
  EXPECT_EQ(refusal(world.act({.id = id}, ReleaseJob{})), "accepted");
  EXPECT_EQ(world.status(id), "PENDING AccountingPolicy");
  EXPECT_EQ(refusal(file_petition(world.core(), kAdmin, grant)), "accepted");
  world.settle();
  EXPECT_EQ(world.status(id), "RUNNING");
}

TEST(Review, JobsThatNamedNothingTakeTheNewDefaults) {
  Site world("");
  const JobId id = world.submit(held());
  EXPECT_EQ(world.reload(kWithAlice + "\nqos = [{ name = 'q', max_time = '1h' }]"), "");
  EXPECT_EQ(world.terms_of(id), "a q general");
  EXPECT_EQ(world.stored(id).time_limit, 1h);
  EXPECT_EQ(world.reload(kOnlyB), "");
  EXPECT_EQ(world.terms_of(id), "b  general");
  EXPECT_EQ(world.stored(id).time_limit, kUnlimited);
}

}  // namespace
}  // namespace muster::test
