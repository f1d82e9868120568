#include "model/config_file.h"
#include "model/policy_rules.h"
#include "support/sample_cluster.h"

namespace muster {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

// The text starts on line 1.
Result<Config> parse_policy(const std::string& text) {
  const std::string hosts =
      "\n[[hosts]]\nnames = 'n[1-2]'\ncpus = 8\nmemory = '64G'\ngpus = { type = 'a100', count = 4 }";
  return parse_config(text + hosts, "f", {.name = "desk"});
}

TEST(PolicyFile, ReadsEveryKey) {
  const Config config = parse_policy(R"(
    cluster.default_account = "general"
    limits = { total.jobs = 500, user = { gpus = 32, memory = "1T" }, job.gpu_types.a100 = 8 }
    [scheduling]
    backfill = false
    half_life = "3d"
    overdue_after = "12h"
    fair_share_weight = 1
    shortness_weight = 2
    age_weight = 3
    gpu_cost = 4
    gpu_costs = { A100 = 5 }
    [quota]
    gpus = 2
    grant = [{ gpus = 6, span = "3d", rest = "7d", accounts = ["science"] }]
    [[accounts]]
    name = "vision"
    parent = "science"
    shares = 3
    members = ["ana", "bo@lab"]
    groups = "vis"
    sponsors = ["cy"]
    qos = ["high", "idle"]
    default_qos = "high"
    max_time = "2d"
    quota = 4
    description = "Sees things"
    limits.account.submitted_jobs = 100
    [[accounts]]
    name = "science"
    parent = "root"
    [[accounts]]
    name = "general"
    [[qos]]
    name = "high"
    priority = 500
    max_time = "1d"
    default = true
    [[qos]]
    name = "idle"
    priority = -5
    preemptible = true
    limits.user.nodes = 1
    [[partitions]]
    name = "open"
    preemption = "cancel"
    grace = "30s"
    default_gpus = 1
    default_cpus_per_gpu = 2
    default_memory_per_gpu = "8G"
    [[partitions]]
    name = "owned"
    tier = 2
    users = ["di"]
    groups = ["staff"]
    accounts = ["vision"]
    qos = ["high"]
    limits.total.cpus = 12
    [[reservations]]
    name = "class"
    hosts = "n[2,1]"
    start = 2027-01-05T10:00:00+02:00
    duration = "2h"
    repeat = "7d"
    users = ["ana"]
    comment = "Tuesdays"
  )")
                            .value();
  const Policy& policy = config.policy;
  EXPECT_THAT(names_of(policy.accounts), ElementsAre("science", "vision", "general"));
  const AccountConfig& vision = policy.accounts.at(1);
  EXPECT_THAT(vision.members, ElementsAre("ana", "bo@lab"));
  EXPECT_THAT(vision.groups, ElementsAre("vis"));
  EXPECT_EQ(std::tuple(vision.shares, vision.max_time, vision.default_qos), std::tuple(3, 48h, "high"));
  EXPECT_EQ(std::pair(policy.quota_in("vision"), policy.quota_in("science")),
            std::pair(std::optional(4U), policy.quota));
  const Scheduling& rules = policy.scheduling;
  EXPECT_EQ(std::tuple(rules.backfill, rules.half_life, rules.overdue_after), std::tuple(false, 72h, 12h));
  EXPECT_EQ(std::tuple(rules.fair_share_weight, rules.shortness_weight, rules.age_weight, rules.gpu_cost,
                       rules.gpu_costs.at(0).cpus),
            std::tuple(1, 2, 3, 4, 5));
  const GrantRule& grant = policy.grant_rules.at(0);
  EXPECT_EQ(std::tuple(grant.gpus, grant.span, grant.rest), std::tuple(6, 72h, 168h));
  EXPECT_EQ(std::tuple(policy.qos.at(1).priority, policy.qos.at(1).preemptible), std::tuple(-5, true));

  std::vector<std::string> limits;
  limits.reserve(policy.limits.size());
  for (const Limit& limit : policy.limits) limits.push_back(describe(limit));
  EXPECT_THAT(limits, testing::UnorderedElementsAre(
                          "500 running jobs for all jobs in the cluster", "32 GPUs for each user in the cluster",
                          "1T of memory for each user in the cluster", "8 a100 GPUs for each job in the cluster",
                          "100 submitted jobs for each account in the account vision",
                          "1 node for each user in the QOS idle", "12 CPUs for all jobs in the partition owned"));

  const PartitionPolicy& open = config.partitions.at(0).policy;
  const PartitionPolicy& owned = config.partitions.at(1).policy;
  EXPECT_EQ(std::tuple(open.preemption, open.grace, open.outside_quota), std::tuple(Preemption::kCancel, 30s, false));
  EXPECT_EQ(std::tuple(open.default_gpus, open.default_cpus_per_gpu, open.default_mebibytes_per_gpu),
            std::tuple(1, 2, 8192));
  EXPECT_EQ(owned.open_to, (Audience{{"di"}, {"staff"}, {"vision"}}));
  EXPECT_TRUE(owned.outside_quota);

  const Reservation& reservation = policy.reservations.at(0);
  EXPECT_THAT(reservation.hosts, ElementsAre("n1", "n2"));
  EXPECT_EQ(reservation.start, std::chrono::sys_days(2027y / 1 / 5) + 8h);
  EXPECT_EQ(reservation.next_span(reservation.end)->from, reservation.start + 168h);
}

struct Contradiction {
  std::string text;  // Its last line is to blame.
  std::string words;
};

TEST(PolicyFile, RefusesWhatContradictsItselfAtItsLine) {
  const std::string account = "[[accounts]]\nname = 'a'\n";
  const std::string child = "[[accounts]]\nname = 'b'\nparent = 'a'\n";
  const std::string qos = "[[qos]]\nname = 'p'\n[[qos]]\nname = 'q'\n";
  const std::string partition = "[[partitions]]\nname = 'x'\n";
  const std::string reservation = "[[reservations]]\nname = 'r'\nstart = '2027-01-05T08:00Z'\n";
  const std::string grant = "[[quota.grant]]\nspan = '1d'\n";
  const std::vector<Contradiction> cases{
      {account + "[[accounts]]\nname = 'A'", "declared twice"},
      {"[[accounts]]\nname = 'root'", "top of the tree"},
      {"[[accounts]]\nname = 'vision'\n" + account + "parent = 'vison'", "did you mean vision?"},
      {account + "parent = 'a'", "its own ancestor"},
      {account + "parent = 'b'\n[[accounts]]\nname = 'b'\nparent = 'a'", "its own ancestor"},
      {account + "shares = 0", "from 1"},
      {account + "members = 'ana, bo'", "quotes of its own"},
      {account + "member = ['ana']", "did you mean members?"},
      {account + "qos = []", "empty list"},
      {account + "qos = ['high']", "there is no QOS 'high'"},
      {account + "max_time = '1d'\n" + child + "max_time = '2d'", "which contains it"},
      {qos + account + "qos = ['p']\ndefault_qos = 'q'", "may not use its default_qos"},
      {qos + partition + "qos = ['q']\n" + account + "qos = ['p']", "no partition takes"},
      {qos + account + "qos = ['p']\n[[partitions]]\nname = 'y'\n" + partition + "accounts = ['a']\nqos = ['q']",
       "share no QOS"},
      {"[[qos]]\nname = 'p'\ndefault = true\n[[qos]]\nname = 'q'\ndefault = true", "a second QOS"},
      {"cluster.default_account = 'a'", "there is no account 'a'"},
      {partition + "accounts = ['a']", "there is no account 'a'"},
      {partition + "users = []", "empty list"},
      {partition + "preemption = 'suspend'", R"("requeue" or "cancel" or "never")"},
      {partition + "grace = 'unlimited'", "cannot be unlimited"},
      {partition + "grace = 30", "needs a unit"},
      {partition + "default_gpus = 5", "no host of the partition x"},
      {partition + "default_gpus = 2\ndefault_cpus_per_gpu = 5", "10 CPUs"},
      {partition + "default_memory_per_gpu = '65G'", "65G of memory"},
      {partition + "limits.user.cpus = 4\ndefault_cpus_per_gpu = 5", "on line 3"},
      {"limits.total.gpus = 4\nlimits.user.gpus = 5", "above the limit of 4 GPUs for all jobs"},
      {"limits.user.gpus = 4\nlimits.job.gpu_types.a100 = 5", "on line 1"},
      {"limits.user.submitted_jobs = 4\nlimits.user.jobs = 5", "4 submitted jobs"},
      {account + "limits.total.cpus = 4\n" + child + "limits.user.cpus = 5", "in the account a"},
      {"limits.job.jobs = 1", "cannot be limited for one job"},
      {"limits.account.gpus = 1", "no account is declared"},
      {"limits.user.gpus = -1", "whole number"},
      {"limits.gpus = 1", "unknown key"},
      {"limits.user.gpu_types.h100 = 1", "the types are a100"},
      {"limits.user.gpus = 4\nquota.gpus = 5", "the quota of 5 GPUs"},
      {grant + "gpus = 4", "no quota to raise"},
      {"[quota]\ngpus = 4\n" + grant + "gpus = 4", "adds nothing"},
      {"limits.user.gpus = 6\n[quota]\ngpus = 4\n" + grant + "gpus = 8", "the grant of 8 GPUs"},
      {"limits.total.gpus = 6\n[quota]\ngpus = 4\n" + grant + "gpus = 8", "the grant of 8 GPUs"},
      {"[[qos]]\nname = 'q'\nlimits.user.gpus = 4\n[quota]\ngpus = 5", "the quota of 5 GPUs"},
      {account + "limits.job.gpus = 1\n[[partitions]]\nname = 'p'\naccounts = ['a']\ndefault_gpus = 2",
       "in the account a"},
      {"scheduling = { age_weight = 999999 }", "add up to"},
      {"[scheduling]\norder = 'arrival'\nage_weight = 5", "has no effect"},
      {"scheduling.half_life = '0s'", "is zero"},
      {"scheduling.gpu_costs.v100 = 2", "no host has a GPU of the type v100"},
      {reservation + "end = '2027-01-05T07:00Z'", "ends before it begins"},
      {reservation + "end = '2027-02-30'", "must be a date"},
      {reservation + "end = 'tomorrow'", "must be a date"},
      {reservation + "end = '2027-01-06'\nduration = '1h'", "both an end and a duration"},
      {reservation + "duration = '1h'\nhosts = 'n3'", "there is no host n3"},
      {reservation + "duration = '2d'\nrepeat = '1d'", "repeats before it has ended"},
      {reservation + "duration = '1h'\nmaintenance = true\nrepeat = '1d'", "would never start"},
      {reservation + "duration = '1h'\nrepeat = '7d'\n[[reservations]]\nname = 's'\nduration = '1h'\nrepeat = '3d'\n" +
           "start = '2027-01-06T08:30Z'",
       "r and s would hold a host"},
  };
  for (const auto& [text, words] : cases) {
    const Result<Config> config = parse_policy(text);
    const std::string line = std::to_string(std::ranges::count(text, '\n') + 1);
    EXPECT_THAT(test::refusal(config), AllOf(StartsWith("f: line " + line + ": "), HasSubstr(words))) << text;
    EXPECT_TRUE(config || !config.error().remedy.empty()) << text;
  }
}

TEST(PolicyFile, TakesWhatOnlyLooksLikeAContradiction) {
  const std::string reservation = "[[reservations]]\nname = 'r'\nstart = '2027-01-05T08:00Z'\nduration = '1h'\n";
  const std::string other = "[[reservations]]\nname = 's'\nduration = '1h'\n";
  const std::string child = "[[accounts]]\nname = 'b'\nparent = 'a'";
  const std::vector<std::string> texts{
      "limits.user.gpus = 4\nlimits.total.gpus = 8",
      "limits.user.gpu_types.a100 = 2\nlimits.job.gpus = 4",
      "limits.total.jobs = 0\nlimits.user.jobs = 5",
      "limits.user.memory = 0",
      "limits.account.gpus = 4\n[[accounts]]\nname = 'a'\nlimits.total.gpus = 8\n" + child,
      "[[qos]]\nname = 'p'\nlimits.user.gpus = 1\n[[qos]]\nname = 'q'\nlimits.user.gpus = 2",
      "[[accounts]]\nname = 'a'\nmax_time = '1d'\n[[accounts]]\nname = 'b'\nparent = 'a'",
      "quota.gpus = 0",
      reservation + other + "start = '2027-01-05T09:00Z'",
      reservation + other + "start = '2027-01-05T08:00Z'\nmaintenance = true",
      reservation + "hosts = 'n1'\n" + other + "start = '2027-01-05T08:00Z'\nhosts = 'n2'",
      reservation + "repeat = '7d'\n" + other + "start = '2027-01-06T08:00Z'\nrepeat = '14d'",
  };
  for (const std::string& text : texts) EXPECT_EQ(test::refusal(parse_policy(text)), "accepted") << text;
}

TEST(PolicyFile, TheTreeHasABoundedDepth) {
  std::string text = "[[accounts]]\nname = 'a0'\n";
  const auto add = [&](int depth) {
    text += "[[accounts]]\nname = 'a" + std::to_string(depth) + "'\nparent = 'a" + std::to_string(depth - 1) + "'\n";
  };
  for (int depth = 1; depth < 16; ++depth) add(depth);
  EXPECT_EQ(test::refusal(parse_policy(text)), "accepted");
  add(16);
  EXPECT_THAT(test::refusal(parse_policy(text)), HasSubstr("16 deep"));
}

std::vector<std::string> warnings(const std::string& text) {
  return policy_warnings(parse_policy(text).value(), std::chrono::sys_days(2027y / 6 / 1));
}

TEST(PolicyWarnings, NameWhatMayBeASlip) {
  EXPECT_THAT(warnings("accounts = [{ name = 'a', members = ['root'], groups = ['root'] }]"), IsEmpty());
  EXPECT_THAT(
      warnings("accounts = [{ name = 'a', members = ['root', '0'], sponsors = ['no one'], groups = ['no-g'] }]"),
      ElementsAre(HasSubstr("the account a names the users 0, no one,"), HasSubstr("the group no-g,")));
  EXPECT_THAT(warnings("partitions = [{ name = 'p', users = ['no-u'] }]"), ElementsAre(HasSubstr("partition p")));
  EXPECT_THAT(warnings("accounts = [{ name = 'a' }]"), ElementsAre(HasSubstr("nobody can submit")));
  EXPECT_THAT(warnings("qos = [{ name = 'idle', preemptible = true }]"), ElementsAre(HasSubstr("get the first, idle")));
  EXPECT_THAT(warnings("qos = [{ name = 'normal' }, { name = 'idle', preemptible = true }]"), IsEmpty());
  EXPECT_THAT(warnings("reservations = [{ name = 'r', start = 2027-01-01, duration = '1d' }]"),
              ElementsAre(HasSubstr("can be taken out")));
}

}  // namespace
}  // namespace muster
