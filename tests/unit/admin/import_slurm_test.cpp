#include <fstream>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "admin/import/from_slurm.h"
#include "model/config_file.h"
#include "support/scratch_folder.h"

namespace muster::admin::importer {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

class ImportSlurm : public testing::Test {
 protected:
  void write(const std::string& name, const std::string& text) { std::ofstream(folder_ / name) << text; }

  Result<Translation> attempt(const std::string& text) {
    write("slurm.conf", text);
    return from_slurm(folder_ / "slurm.conf", std::nullopt, "here", accounting_);
  }

  // What Muster makes of the translation. The text starts on line 1.
  Config imported(const std::string& text, const std::string& controller = "SlurmctldHost=head") {
    Result<Translation> translation = attempt(text + "\n" + controller);
    EXPECT_TRUE(translation) << describe(translation.error());
    last_ = std::move(translation).value();
    const Result<Config> config = parse_config(last_.toml, "muster.toml", {.name = "here"});
    EXPECT_TRUE(config) << describe(config.error());
    return config.value();
  }

  std::string refusal(const std::string& text) {
    const Result<Translation> translation = attempt(text);
    return translation ? "accepted" : describe(translation.error());
  }

  // All that was said of the settings that start so.
  std::string said_of(std::string_view setting) const {
    constexpr std::array kFates{"changed", "no equivalent", "not needed"};
    std::string said;
    for (const Remark& remark : last_.remarks.all()) {
      if (!remark.setting.starts_with(setting)) continue;
      said += std::to_string(remark.origin.line) + ": " +
              (remark.warning ? "warning" : kFates.at(std::to_underlying(remark.fate))) + ": " + remark.why + "\n";
    }
    return said;
  }

  std::vector<std::string> gpu_types(const std::string& gres, const std::string& gres_conf) {
    write("gres.conf", gres_conf);
    const Config config = imported("NodeName=n1 Gres=" + gres);
    std::vector<std::string> types;
    for (const Device& device : config.hosts.at(0).devices) types.push_back(device.type);
    return types;
  }

  void dump(const std::string& text) {
    write("dump", text);
    accounting_ = {folder_ / "dump"};
  }

  static std::vector<std::string> limits_of(const Config& config) {
    std::vector<std::string> limits;
    limits.reserve(config.policy.limits.size());
    for (const Limit& limit : config.policy.limits) limits.push_back(describe(limit));
    return limits;
  }

  test::ScratchFolder folder_;
  std::vector<std::string> accounting_;
  Translation last_;
};

TEST_F(ImportSlurm, ReadsAnyCaseQuotesCommentsAndContinuedLines) {
  const Config config =
      imported("  nodename = n1 \\ # first\n\tCPUS=4 FEATURES=\"a, b\" \\\n Weight=9#x\nprolog=/a\\#b");
  EXPECT_EQ(config.hosts.at(0).cpus, whole(4));
  EXPECT_THAT(config.hosts.at(0).features, ElementsAre("a", "b"));
  EXPECT_EQ(config.settings.jobs.prolog, "/a#b");
  EXPECT_THAT(said_of("Weight=9"), HasSubstr("3: no equivalent"));
}

TEST_F(ImportSlurm, ANoBreakSpaceIsABlank) {
  EXPECT_EQ(imported("NodeName=n1\u00a0CPUs=4").hosts.at(0).cpus, whole(4));
}

TEST_F(ImportSlurm, FollowsIncludesFromTheFirstFilesFolder) {
  std::filesystem::create_directory(folder_ / "d");
  write("d/lab.conf", "NodeName=n1\ninclude /no/such/etc/more.conf");
  write("more.conf", "NodeName=n2");
  EXPECT_EQ(imported("ClusterName=lab\nInclude d/%c.conf\nInclude d/*.conf").hosts.size(), 2U);
  EXPECT_THAT(said_of("include"), HasSubstr("was read in its place"));
  EXPECT_THAT(said_of("Include"), HasSubstr("3: warning"));
}

TEST_F(ImportSlurm, DefaultLinesAddUpAndApplyOnlyBelow) {
  const Config config = imported(
      "NodeName=a CPUs=1\nNodeName=DEFAULT CPUs=8 RealMemory=100\nNodeName=b\nNodeName=default RealMemory=200\n"
      "NodeName=c\nNodeName=d Procs=2");
  EXPECT_EQ(config.hosts.at(0).memory.value, 0);
  EXPECT_EQ(config.hosts.at(1).memory.value, 100);
  EXPECT_EQ(config.hosts.at(2).memory.value, 200);
  EXPECT_EQ(config.hosts.at(2).cpus, whole(8));
  EXPECT_EQ(config.hosts.at(3).cpus, whole(2));
}

TEST_F(ImportSlurm, CountsTheCpusThatJobsMayHave) {
  const auto cpus = [&](const std::string& keys) { return count_of(imported("NodeName=n " + keys).hosts.at(0).cpus); };
  EXPECT_EQ(cpus("Boards=2 SocketsPerBoard=2 CoresPerSocket=3 ThreadsPerCore=4"), 48);
  EXPECT_EQ(cpus("CoresPerSocket=6"), 6);
  EXPECT_EQ(cpus("CPUs=8 Sockets=2 CoresPerSocket=4 ThreadsPerCore=2 CoreSpecCount=1"), 7);
  EXPECT_EQ(cpus("Sockets=2 CoresPerSocket=4 ThreadsPerCore=2 CoreSpecCount=1"), 14);
  EXPECT_EQ(cpus("Sockets=2 CoresPerSocket=4 ThreadsPerCore=2 CpuSpecList=0-1,4"), 12);
  EXPECT_EQ(cpus("RealMemory=1"), 0);
  EXPECT_THAT(said_of("NodeName"), testing::AllOf(HasSubstr("no count of CPUs"), HasSubstr("RealMemory")));
}

TEST_F(ImportSlurm, ReadsEveryFormOfGres) {
  EXPECT_THAT(gpu_types("gpu", ""), ElementsAre(""));
  EXPECT_THAT(gpu_types("gpu:0", ""), IsEmpty());
  EXPECT_THAT(gpu_types("gpu:v100", ""), ElementsAre("v100"));
  EXPECT_THAT(gpu_types("gpu:1080:2(S:0,1),mps:200", ""), ElementsAre("1080", "1080"));
  EXPECT_THAT(said_of("Gres"), HasSubstr("'mps'"));
}

TEST_F(ImportSlurm, GresConfGivesTypesAndOrder) {
  EXPECT_THAT(gpu_types("gpu:3", "Name=gpu Type=b File=/dev/nvidia[0,2]\nName=gpu Type=a File=/dev/nvidia1"),
              ElementsAre("b", "a", "b"));
  EXPECT_THAT(gpu_types("gpu:a:1,gpu:b:2", "NodeName=n1 Name=gpu Type=B Count=2\nName=gpu Type=a\nNodeName=x Name=gpu"),
              ElementsAre("b", "b", "a"));
  EXPECT_THAT(said_of("Gres"), IsEmpty());
  EXPECT_THAT(said_of("Name"), HasSubstr("3: not needed"));
}

TEST_F(ImportSlurm, WarnsWhereJobsCouldGetTheWrongGpu) {
  EXPECT_THAT(gpu_types("gpu:2", "Name=gpu File=/dev/nvidia[1-2]"), ElementsAre("", ""));
  EXPECT_THAT(said_of("Gres"), HasSubstr("warning: gres.conf chooses /dev/nvidia[1-2]"));
  EXPECT_THAT(gpu_types("gpu:1", "Name=gpu File=/dev/nvidia[0-3]"), ElementsAre(""));
  EXPECT_THAT(said_of("Gres"), HasSubstr("gres.conf gives 4"));
  EXPECT_THAT(gpu_types("gpu:a:1,gpu:b:1", "AutoDetect=nvml"), ElementsAre("a", "b"));
  EXPECT_THAT(said_of("Gres"), HasSubstr("which GPU has which type"));
  EXPECT_THAT(said_of("AutoDetect"), HasSubstr("changed"));
}

TEST_F(ImportSlurm, PartitionsKeepTheirHostsAndTimes) {
  const Config config = imported(
      "PartitionName=DEFAULT MaxTime=90:01 DefaultTime=1-0\nPartitionName=a Nodes=s,n1 Default=YES\n"
      "PartitionName=b Nodes=n[1,9] MaxTime=INFINITE Default=yes\nNodeSet=s Feature=x Nodes=n2\n"
      "NodeName=n[1-3]\nNodeName=n4 Feature=x");
  EXPECT_THAT(config.partitions.at(0).hosts, ElementsAre("n1", "n2", "n4"));
  EXPECT_EQ(config.partitions.at(0).max_time, 91min);
  EXPECT_EQ(config.partitions.at(0).default_time, std::nullopt);
  EXPECT_EQ(config.partitions.at(1).default_time, 24h);
  EXPECT_TRUE(config.partitions.at(1).is_default);
  EXPECT_THAT(said_of("DefaultTime"), HasSubstr("over the MaxTime of a"));
  EXPECT_THAT(said_of("Nodes=n[1,9]"), HasSubstr("declares them: n9"));
}

TEST_F(ImportSlurm, AClosedOrEmptyPartitionDoesNotOpen) {
  const Config config = imported(
      "NodeName=n1\nPartitionName=a Nodes=n1 State=DOWN Default=YES\nPartitionName=b Nodes= State=UP\n"
      "PartitionName=c\nPartitionName=d Nodes=ALL");
  ASSERT_EQ(config.partitions.size(), 1U);
  EXPECT_EQ(config.partitions.at(0).name, "d");
  EXPECT_THAT(last_.toml, HasSubstr("# name = \"a\""));
  EXPECT_THAT(said_of("State=DOWN"), HasSubstr("scontrol update PartitionName"));
  imported("NodeName=n1\nPartitionName=a Nodes=n1 State=DRAIN");
  EXPECT_THAT(said_of("PartitionName"), HasSubstr("warning: no partition is left"));
}

TEST_F(ImportSlurm, WarnsOfRulesThatKeptUsersOutAndOnlyOfThose) {
  imported("NodeName=n1\nPartitionName=DEFAULT DenyAccounts=x\nPartitionName=a Nodes=n1 AllowGroups=ALL RootOnly=YES");
  EXPECT_THAT(said_of("DenyAccounts"), HasSubstr("2: warning"));
  EXPECT_THAT(said_of("AllowGroups"), HasSubstr("not needed"));
  EXPECT_THAT(last_.toml, HasSubstr("does not enforce DenyAccounts=x RootOnly=YES\n"));
}

TEST_F(ImportSlurm, TiersPreemptOnlyIfSlurmsDid) {
  const std::string site =
      "NodeName=n1\nPartitionName=DEFAULT Nodes=n1\nPartitionName=a GraceTime=90\nPartitionName=b PreemptMode=CANCEL\n"
      "PartitionName=c PreemptMode=SUSPEND\nPartitionName=own PriorityTier=5 AllowGroups=lab,it\n";
  const Config config = imported(site + "PreemptType=preempt/partition_prio PreemptMode=REQUEUE");
  const auto rules = [&](std::size_t index) { return config.partitions.at(index).policy; };
  EXPECT_EQ(std::pair(rules(0).preemption, rules(0).grace), std::pair(Preemption::kRequeue, 90s));
  EXPECT_EQ(rules(1).preemption, Preemption::kCancel);
  EXPECT_EQ(rules(2).preemption, Preemption::kNever);
  EXPECT_THAT(said_of("PreemptMode=SUSPEND"), HasSubstr("never preempted"));
  EXPECT_EQ(rules(3).tier, 5U);
  EXPECT_THAT(rules(3).open_to.groups, ElementsAre("lab", "it"));
  EXPECT_EQ(imported(site).partitions.at(1).policy.preemption, Preemption::kNever);
}

TEST_F(ImportSlurm, DefaultsForGpusAndTheOrderCarryOver) {
  const Config config = imported(
      "DefCpuPerGPU=4 DefMemPerGPU=1024 SchedulerType=sched/builtin PriorityType=priority/basic\n"
      "PriorityDecayHalfLife=14-0\nNodeName=g CPUs=8 Gres=gpu:2\nNodeName=c CPUs=8\n"
      "PartitionName=gpu Nodes=g DefCpuPerGPU=2\nPartitionName=cpu Nodes=c");
  EXPECT_EQ(config.partitions.at(0).policy.default_cpus_per_gpu, 2U);
  EXPECT_EQ(config.partitions.at(0).policy.default_mebibytes_per_gpu, 1024);
  EXPECT_EQ(config.partitions.at(1).policy.default_cpus_per_gpu, 0U);
  const Scheduling& rules = config.policy.scheduling;
  EXPECT_EQ(std::tuple(rules.order, rules.backfill, rules.half_life), std::tuple(QueueOrder::kArrival, false, 336h));
}

TEST_F(ImportSlurm, WithNoDumpRulesAboutAccountsAreWarnedOf) {
  imported("AccountingStorageEnforce=limits\nNodeName=n1\nPartitionName=a Nodes=n1 AllowAccounts=x AllowQos=y QOS=z");
  for (const char* setting : {"AccountingStorageEnforce", "AllowAccounts", "AllowQos", "QOS"})
    EXPECT_THAT(said_of(setting), testing::AllOf(HasSubstr("warning"), HasSubstr("--accounting"))) << setting;
}

TEST_F(ImportSlurm, ADumpGivesAccountsQosAndLimits) {
  dump(
      "QOS - 'normal':Description='Bo's: usual'\nQOS - 'High':Priority=10:Preempt='low':MaxWallDurationPerJob=60\n"
      "QOS - 'low':Priority=5\nQOS - part:MaxTRESPerUser=gres/gpu:a100=2,license/x=1:MaxWall=1-00:00:00\n"
      "Cluster - 'c':QOS='normal,low':MaxSubmitJobs=500\nParent - 'root'\nUser - 'root'\nUser - 'cy'\n"
      "Account - 'lab':Fairshare=3:QOS='+high,-low':DefaultQOS='high':GrpTRES=cpu=64\nParent - 'lab'\n"
      "User - 'ana':Coordinator='lab':GrpTRES=gres/gpu=8\nUser - 'bo':GrpTRES=gres/gpu=8\n");
  const Config config = imported(
      "PreemptType=preempt/qos PreemptMode=CANCEL PriorityWeightQOS=500 PriorityWeightFairshare=1000\nNodeName=n1\n"
      "PartitionName=a Nodes=n1 QOS=part DenyQos=high,part\nPartitionName=b Nodes=n1 AllowAccounts=LAB,gone");
  const Policy& policy = config.policy;
  const AccountConfig& lab = *policy.find_account("lab");
  EXPECT_THAT(lab.members, ElementsAre("ana", "bo"));
  EXPECT_THAT(lab.sponsors, ElementsAre("ana"));
  EXPECT_THAT(lab.qos, ElementsAre("high", "normal"));
  EXPECT_EQ(std::pair(lab.shares, lab.default_qos), std::pair(3U, std::string("high")));
  EXPECT_THAT(policy.find_account("root-users")->members, ElementsAre("cy"));
  EXPECT_EQ(policy.find_qos("normal")->description, "Bo's: usual");
  EXPECT_TRUE(policy.find_qos("normal")->is_default);
  EXPECT_EQ(std::pair(policy.find_qos("high")->priority, policy.find_qos("low")->priority), std::pair(12'000, 6000));
  EXPECT_TRUE(policy.find_qos("low")->preemptible);
  EXPECT_THAT(limits_of(config), testing::UnorderedElementsAre("500 submitted jobs for each user in the cluster",
                                                               "64 CPUs for all jobs in the account lab",
                                                               "8 GPUs for each user in the account lab",
                                                               "2 a100 GPUs for each user in the QOS part",
                                                               "2 a100 GPUs for each user in the partition a"));
  EXPECT_THAT(said_of("MaxTRESPerUser"), HasSubstr("4: warning: there is no limit on 'license/x'"));
  EXPECT_EQ(config.partitions.at(0).max_time, 24h);
  EXPECT_EQ(config.partitions.at(0).policy.preemption, Preemption::kCancel);
  EXPECT_THAT(config.partitions.at(0).policy.qos, ElementsAre("normal", "low"));
  EXPECT_THAT(config.partitions.at(1).policy.open_to.accounts, ElementsAre("lab"));
}

TEST_F(ImportSlurm, WhatOverrodeALimitLeavesTheStricterOneAndAWarning) {
  dump(
      "Account - 'a':MaxJobs=5:MaxWall=60:QOS='bare'\nParent - 'a'\nAccount - 'b':MaxJobs=9:MaxWall=90\n"
      "User - 'ana':MaxJobs=1\nUser - 'bo':Partition='p'");
  const Config config = imported("NodeName=n1");
  EXPECT_THAT(limits_of(config), ElementsAre("5 running jobs for each user in the account a"));
  for (const char* setting : {"limits.user.jobs = 9", "max_time", "User=ana", "Partition=p", "QOS=bare"})
    EXPECT_THAT(said_of(setting), HasSubstr("warning")) << setting;
}

TEST_F(ImportSlurm, AMistakeInADumpIsRefusedWithItsLine) {
  for (const char* line :
       {"words", "Thing - 'a'", "Account - ''", "Account - 'a'", "Account - 'root'", "Parent - 'b'", "Account - 'b",
        "Account - b:Fairshare", "Account - b:Fairshare=many", "Account - b:GrpTRES=cpu", "Account - b:MaxWall=long",
        "Account - b:GrpTRES=mem=much", "User - 'a,b'", "QOS - q:Priority=-3"}) {
    dump(std::string("Account - 'a'\n") + line);
    EXPECT_THAT(refusal("NodeName=n1"), HasSubstr("dump:2: ")) << line;
  }
  dump("Name|Priority\nhigh|1|2");
  EXPECT_THAT(refusal("NodeName=n1"), HasSubstr("dump:2: "));
  dump("# nothing");
  EXPECT_THAT(refusal("NodeName=n1"), HasSubstr("holds no account"));
}

TEST_F(ImportSlurm, FindsTheControllersAddresses) {
  const std::string hosts = "NodeName=n[1-2]";
  EXPECT_THAT(imported(hosts, "ControlMachine=a,b\nControlAddr=192.0.2.1").network->addresses,
              ElementsAre("192.0.2.1", "a"));
  EXPECT_THAT(imported(hosts, "SlurmctldHost=a(2001:db8::1)\nSlurmctldHost=b").network->addresses,
              ElementsAre("2001:db8::1", "a"));
  EXPECT_THAT(imported(hosts, "SlurmctldHost=localhost").network->addresses, ElementsAre("here"));
}

TEST_F(ImportSlurm, OneMachineNeedsNoNetwork) {
  EXPECT_FALSE(imported("NodeName=head").network);
  const Config config = imported("NodeName=n[1-2] NodeHostname=localhost");
  EXPECT_FALSE(config.network);
  EXPECT_TRUE(config.hosts.at(1).local);
}

TEST_F(ImportSlurm, ZeroKeepsSlurmsMeaning) {
  const Settings settings =
      imported("KillWait=0 SlurmdTimeout=0 MinJobAge=0 DefMemPerCPU=0 HealthCheckProgram=/h").settings;
  EXPECT_EQ(settings.kill_wait, 0s);
  EXPECT_EQ(settings.host_lost_wait, kUnlimited);
  EXPECT_THAT(said_of("MinJobAge"), HasSubstr("changed"));
  EXPECT_THAT(last_.toml, Not(HasSubstr("\nhealth")));
}

TEST_F(ImportSlurm, NothingIsDroppedSilently) {
  const Config config = imported(
      "MinJobAge=1\nMinJobAge=2\nKilWait=3\nProlog=/p.d/*\nEpilog=/a\nEpilog=/b\nDownNodes=n1 State=DRAIN\n"
      "NodeName=n1 State=DOWN Features=cpu:skx");
  EXPECT_EQ(config.settings.ended_job_wait, 2s);
  EXPECT_EQ(config.settings.jobs.epilog, "/a");
  EXPECT_THAT(said_of("MinJobAge"), HasSubstr("1: not needed"));
  EXPECT_THAT(said_of("KilWait"), HasSubstr("did you mean KillWait?"));
  for (const char* setting : {"Prolog", "Epilog=/b", "DownNodes", "State=DOWN"})
    EXPECT_THAT(said_of(setting), HasSubstr("warning")) << setting;
  EXPECT_THAT(said_of("Features"), HasSubstr("is now cpu_skx"));
}

TEST_F(ImportSlurm, AMistakeIsRefusedWithItsLine) {
  for (const char* line :
       {"just words", "Prolog=\"/a", "Include nowhere", "Include slurm.conf", "KillWait=soon", "SlurmctldHost=a/b",
        "NodeName=n[2-", "NodeName=n1", "NodeName=a$", "NodeName=a CPUs=-1", "NodeName=a Gres=gpu:2000",
        "NodeName=a Gres=gpu:a:b:1", "NodeName=a Sockets=999999 CoresPerSocket=999999 ThreadsPerCore=999999",
        "NodeName=a RealMemory=5 MemSpecLimit=5", "NodeName=a CPUs=2 CoreSpecCount=2", "NodeName=a[1-65536]",
        "PartitionName=a MaxTime=long", "PartitionName=a Default=maybe", "PartitionName=a State=OPEN"}) {
    EXPECT_THAT(refusal(std::string("NodeName=n1\n") + line), HasSubstr("slurm.conf:2: ")) << line;
  }
}

}  // namespace
}  // namespace muster::admin::importer
