#include "admin/import/slurm_keys.h"

#include <algorithm>
#include <array>
#include <map>

#include <fmt/core.h>

#include "base/text.h"

namespace muster::admin::importer {
namespace {

using enum Fate;

struct Rule {
  std::string_view keys;  // Between blanks. One that ends in * stands for all that start so.
  Fate fate{};
  std::string_view why;
  std::string_view same{};  // The values that ask for what Muster does anyway. "none" stands for "PLUGIN/none" too.
  bool warning{};
};

constexpr std::string_view kNoMemoryDefaults = "memory has a default for each CPU of the cluster, or for each GPU";
constexpr std::string_view kNoSizeLimits = "a job's size is limited only as a whole, under limits.job";
constexpr std::string_view kNeedsAccounting =
    "every user may submit to this partition; add --accounting with the file from `sacctmgr dump`";
constexpr std::string_view kNoBudgets = "there are no budgets of time, and no limits for each node or on ageing";
constexpr std::string_view kNoBilling = "usage is weighed only by [scheduling] gpu_cost and gpu_costs";
constexpr std::string_view kNoPowerSaving = "Muster does not start, stop or reboot hosts";
constexpr std::string_view kNoBinding = "jobs choose their binding with srun --cpu-bind, and no frequency is set";
constexpr std::string_view kNoOverTime = "a job is stopped at its time limit";

// The first rule that names a key decides.
constexpr auto kClusterRules = std::to_array<Rule>({
    {"JobSubmitPlugins CliFilter*", kNoEquivalent, "jobs are not filtered or rewritten as they are submitted", "none",
     true},
    {"PrivateData MCS*", kNoEquivalent, "users can list one another's jobs, and their jobs can share a host", "none",
     true},
    {"DisableRootJobs", kNoEquivalent, "root may run jobs", "no 0", true},
    {"UsePAM", kNoEquivalent, "jobs do not pass through PAM, so its limits and rules do not apply to them", "no 0",
     true},
    {"PrologSlurmctld EpilogSlurmctld SrunProlog SrunEpilog TaskProlog TaskEpilog ResvProlog ResvEpilog", kNoEquivalent,
     "this script will not run: the only ones are a prolog and an epilog on each host of a job", "none", true},
    {"AuthType AuthInfo AuthAlt* CredType CryptoType JobCredential* TLS* Certgen* Certmgr* HashPlugin SlurmctldHttp* "
     "SlurmdHttp*",
     kNotNeeded, "hosts prove who they are with certificates from `muster join`, and users through a local socket"},
    {"SlurmUser SlurmdUser", kNotNeeded, "the daemon runs as whoever starts it; name other admins in [cluster] admins"},
    {"StateSaveLocation SlurmdSpoolDir SlurmctldPidFile SlurmdPidFile SlurmctldLogFile SlurmdLogFile SlurmctldDebug "
     "SlurmdDebug SlurmctldSyslogDebug SlurmdSyslogDebug SlurmSchedLog* LogTimeFormat DebugFlags",
     kNotNeeded, "Muster keeps its state and its log in the cluster's folder"},
    {"SlurmctldPort SlurmdPort SchedulerPort SrunPortRange", kNotNeeded,
     "Muster has ports of its own, 7817 and 7818, so it can run beside Slurm"},
    {"AccountingStorage* AccountingStore* DefaultStorage* MaxDBDMsgs JobComp* JobAcctGather*", kNotNeeded,
     "the controller records every job for sacct in its own store; Slurm's history is not imported"},
    {"ProctrackType TaskPlugin LaunchType PluginDir PrEp* CoreSpecPlugin SelectType SlurmctldPlugstack "
     "DefRuntimePlugin",
     kNotNeeded, "Muster has no plugins: it tracks processes itself, and shares hosts by CPU, memory and GPU"},
    {"SelectTypeParameters", kChanged, "each job is given CPUs and memory, and waits if either is used up",
     "cr_cpu_memory cr_core_memory"},
    {"GresTypes", kNotNeeded, "GPUs are declared with their hosts"},
    {"SlurmctldTimeout MessageTimeout TCPTimeout BatchStartTimeout CompleteWait EioTimeout EpilogMsgTime GetEnvTimeout "
     "KeepAliveTime TreeWidth RoutePlugin Communication* MsgAggregationParams GroupUpdate* CacheGroups FastSchedule "
     "ReconfigFlags SlurmctldParameters SlurmdParameters UnkillableStepTimeout DataParser* HttpParser* UrlParser* "
     "Serializer* SlurmrestdParameters SlurmstepdParameters",
     kNotNeeded, "this tunes Slurm's own daemons"},
    {"ReturnToService", kChanged, "a lost host returns to service by itself", "1 2"},
    {"HealthCheckNodeState", kChanged, "the health script runs whatever the host is doing", "any"},
    {"PrologFlags", kChanged, "the prolog runs on each host before the job starts there, and has no flags", "alloc"},
    {"EnforcePartLimits", kChanged, "a job that exceeds its partition's limits is refused at once", "all any yes"},
    {"MaxJobCount MaxArraySize MaxJobId MaxStepCount MaxTasksPerNode MaxNodeCount MaxBatchRequeue", kNoEquivalent,
     "Muster's limits are fixed; docs/limits.md lists them"},
    {"FirstJobId", kNoEquivalent, "job ids start from 1", "1"},
    {"BackupController BackupAddr SlurmctldPrimary*", kNoEquivalent,
     "a standby controller needs PostgreSQL; docs/failover.md has the steps"},
    {"Scheduler*", kNotNeeded, "the scheduler runs when something changes, and needs no tuning"},
    {"Priority* FairShareDampeningFactor", kNoEquivalent, "Muster has weights of its own, under [scheduling]", "0"},
    {"Preempt*", kNoEquivalent, "the victims are those that lose the least work, however briefly they have run", "0"},
    {"DefMemPerNode", kNoEquivalent, kNoMemoryDefaults, "0"},
    {"MaxMemPer* VSizeFactor MemLimitEnforce", kNoEquivalent, kNoSizeLimits, "0 unlimited"},
    {"OverTimeLimit", kNoEquivalent, kNoOverTime, "0"},
    {"InactiveLimit WaitTime KillOnBadExit", kNoEquivalent,
     "there is no such default for the cluster; srun takes --wait and --kill-on-bad-exit", "0"},
    {"JobRequeue", kNoEquivalent, "a batch job is requeued when its host is lost, unless it has --no-requeue", "1"},
    {"RequeueExit*", kNoEquivalent, "an exit code never requeues a job"},
    {"JobFileAppend", kNoEquivalent, "there is no such default for the cluster; jobs take --open-mode", "0"},
    {"Suspend* Resume* RebootProgram Power*", kNoEquivalent, kNoPowerSaving, "none -1 infinite"},
    {"Mpi* Switch*", kNoEquivalent, "Muster has no MPI or switch plugins; srun serves PMIx, and mpirun works too",
     "none"},
    {"Topology*", kNoEquivalent, "describe the network under [[switches]], as in docs/training.md",
     "none topology/default topology/flat"},
    {"TaskPluginParam CpuFreq* GpuFreqDef AllowSpecResourcesUsage", kNoEquivalent, kNoBinding, "none no 0"},
    {"AcctGather* ExtSensors* Metrics*", kNoEquivalent, "the energy of GPUs is always counted; there are no profiles",
     "none 0"},
    {"Mail*", kNoEquivalent, "mail goes through sendmail: set sendmail and mail_domain in [notices]"},
    {"Licenses LicenseParameters", kNoEquivalent, "licences are not counted, so jobs do not wait for them", "", true},
    {"TmpFS JobContainerType Namespace*", kNoEquivalent, "to give each job a folder of its own, set [jobs] scratch",
     "none"},
    {"PropagateResourceLimits*", kNoEquivalent, "there is no such default for the cluster; jobs take --propagate",
     "all"},
    {"PlugStackConfig BurstBuffer* NodeFeaturesPlugins Checkpoint* JobCheckpointDir", kNoEquivalent,
     "Muster has no plugins", "none"},
    {"Bcast* SbcastParameters DependencyParameters Federation* InteractiveStepOptions LaunchParameters ResvOverRun "
     "PropagatePrioProcess SallocDefaultCommand ScronParameters TrackWCKey UnkillableStepProgram X11Parameters",
     kNoEquivalent, "Muster has no such setting", "no 0"},
});

constexpr auto kNodeRules = std::to_array<Rule>({
    {"NodeAddr BcastAddr Port", kNotNeeded, "a host gives its address as it joins; `muster join --address` sets it"},
    {"TmpDisk", kNoEquivalent, "disk space is not scheduled", "0"},
    {"Weight", kNoEquivalent, "hosts have no order of preference", "1"},
    {"CpuBind RestrictedCoresPerGPU", kNoEquivalent, kNoBinding, "none"},
    {"SuspendTime", kNoEquivalent, kNoPowerSaving, "-1 infinite"},
    {"Reason Comment Extra Topology Parameters", kNoEquivalent, "a host has no such setting in muster.toml"},
});

constexpr auto kPartitionRules = std::to_array<Rule>({
    {"AllowAccounts AllowQos", kNoEquivalent, kNeedsAccounting, "all", true},
    {"DenyQos", kNoEquivalent, kNeedsAccounting, "", true},
    {"QOS", kNoEquivalent, "its limits are lost; add --accounting with the output of `sacctmgr -P show qos`", "", true},
    {"AllocNodes", kNoEquivalent, "jobs may be submitted to this partition from any host", "all", true},
    {"DenyAccounts RootOnly DisableRootJobs ReqResv", kNoEquivalent,
     "this keeps nobody out; list whom the partition is for under users, groups or accounts", "no 0", true},
    {"ExclusiveUser ExclusiveTopo Exclusive", kNoEquivalent,
     "different users' jobs will share a host, unless they ask for --exclusive", "no", true},
    {"OverSubscribe Shared", kNoEquivalent, "jobs share a host but not a CPU; a job takes whole hosts with --exclusive",
     "no"},
    {"Hidden", kNoEquivalent, "every partition is shown", "no"},
    {"TRESBillingWeights", kNoEquivalent, kNoBilling},
    {"MaxNodes MaxCPUsPer* MaxMemPer*", kNoEquivalent, kNoSizeLimits, "unlimited infinite"},
    {"MinNodes", kNoEquivalent, "a job may be as small as it likes", "0 1"},
    {"DefMemPer*", kNoEquivalent, kNoMemoryDefaults, "0"},
    {"Priority*", kNoEquivalent, "partitions go in the order of their tiers, and add nothing to a priority", "1"},
    {"OverTimeLimit", kNoEquivalent, kNoOverTime, "0"},
    {"Suspend* Resume* PowerDownOnIdle", kNoEquivalent, kNoPowerSaving, "no -1 infinite"},
    {"CpuBind", kNoEquivalent, kNoBinding, "none"},
    {"Alternate LLN SelectTypeParameters Topology", kNoEquivalent, "a partition has no such setting", "no"},
});

constexpr auto kGresRules = std::to_array<Rule>({
    {"AutoDetect", kChanged, "the GPUs were taken from these files; a host without `gpus` finds its own", "off"},
    {"Cores CPUs Links", kNoEquivalent, "each host finds which cores and GPUs are near one another"},
    {"Flags", kNoEquivalent, "jobs are told their GPUs in the variables of every maker"},
});

constexpr auto kAssociationRules = std::to_array<Rule>({
    {"GrpTRESMins GrpTRESRunMins GrpWall MaxTRESMins* MaxTRESRunMins* MaxTRESPerNode GrpJobsAccrue MaxJobsAccrue* "
     "MinPrioThresh*",
     kNoEquivalent, kNoBudgets, "-1", true},
    {"Fairshare", kNoEquivalent, "the users of an account have equal shares", "1"},
    {"AdminLevel", kNoEquivalent, "name admins in [cluster] admins", "none"},
    {"Priority", kNoEquivalent, "only a QOS adds to a job's priority", "0"},
    {"Organization Comment Classification Flags", kNotNeeded, "Muster keeps only a description"},
    {"DefaultWCKey WCKeys", kNoEquivalent, "a job has the --wckey that it gives"},
});

constexpr auto kQosRules = std::to_array<Rule>({
    {"GrpTRESMins GrpTRESRunMins GrpWall MaxTRESMins* MaxTRESRunMins* MaxTRESPerNode GrpJobsAccrue MaxJobsAccrue* "
     "MinPrioThresh*",
     kNoEquivalent, kNoBudgets, "-1", true},
    {"MinTRES*", kNoEquivalent, "a job may be as small as it likes", "", true},
    {"Flags", kNoEquivalent, "a QOS has no flags: it overrides no limit, and refuses what it could never allow",
     "denyonlimit"},
    {"GraceTime Preempt*", kNoEquivalent, "how a job is preempted is set for its partition", "0 cluster"},
    {"Usage* LimitFactor", kNoEquivalent, kNoBilling, "1 1.000000"},
    {"ID", kNotNeeded, "a QOS is known by its name"},
});

std::span<const Rule> rules_of(Section section) {
  switch (section) {
    case Section::kCluster: return kClusterRules;
    case Section::kNode: return kNodeRules;
    case Section::kPartition: return kPartitionRules;
    case Section::kGres: return kGresRules;
    case Section::kAssociation: return kAssociationRules;
    case Section::kQos: return kQosRules;
    case Section::kNodeSet: break;
  }
  return {};
}

bool names(const Rule& rule, std::string_view key) {
  return std::ranges::any_of(split(rule.keys, ' '), [&](std::string_view name) {
    const auto [start, any_end] = cut(name, '*');
    return equals_ignoring_case(any_end ? key.substr(0, start.size()) : key, start);
  });
}

const Rule* rule_for(const Setting& setting, Section section) {
  const std::span<const Rule> rules = rules_of(section);
  const auto found = std::ranges::find_if(rules, [&](const Rule& rule) { return names(rule, setting.key); });
  return found == rules.end() ? nullptr : &*found;
}

bool changes_nothing(const Rule& rule, const Setting& setting) {
  const std::string value = to_lower(setting.value);
  return value.empty() || std::ranges::count(split(rule.same, ' '), value.ends_with("/none") ? "none" : value) > 0;
}

void remark_on_unknown(const Setting& setting, Section section, std::span<const std::string_view> translated,
                       Remarks& remarks) {
  std::vector<std::string_view> known(translated.begin(), translated.end());
  for (const Rule& rule : rules_of(section)) {
    std::ranges::copy_if(split(rule.keys, ' '), std::back_inserter(known), [](auto key) { return !key.contains('*'); });
  }
  const auto near = nearest(setting.key, known);
  remarks.warn(setting, kNoEquivalent,
               fmt::format("Muster does not know this key on such a line{}",
                           near ? fmt::format("; did you mean {}?", *near) : ""));
}

}  // namespace

void account_for(const Record& record, Section section, std::span<const std::string_view> translated,
                 Remarks& remarks) {
  std::map<std::string, const Setting*> latest;
  for (const Setting& setting : record.settings) {
    if (std::ranges::any_of(translated, [&](std::string_view key) { return setting.is(key); })) {
      const Setting* earlier = std::exchange(latest[to_lower(setting.key)], &setting);
      if (earlier == nullptr) continue;
      remarks.add(*earlier, kNotNeeded, fmt::format("{} replaces it", cite(setting.origin, setting.text())));
    } else if (const Rule* rule = rule_for(setting, section); rule == nullptr) {
      remark_on_unknown(setting, section, translated, remarks);
    } else if (rule->fate != kNotNeeded && changes_nothing(*rule, setting)) {
      remarks.add(setting, kNotNeeded, "Muster behaves like this anyway");
    } else if (rule->warning && section == Section::kPartition) {
      remarks.warn(setting, rule->fate, fmt::format("{} ({})", rule->why, record.head().text()));
    } else {
      remarks.add({setting.origin, setting.text(), rule->fate, std::string(rule->why), rule->warning});
    }
  }
}

std::vector<std::string> access_rules_of(const Record& partition, std::span<const std::string_view> translated) {
  std::vector<std::string> found;
  for (const Setting& setting : partition.settings) {
    if (std::ranges::any_of(translated, [&](std::string_view key) { return setting.is(key); })) continue;
    const Rule* rule = rule_for(setting, Section::kPartition);
    if (rule != nullptr && rule->warning && !changes_nothing(*rule, setting)) found.push_back(setting.text());
  }
  return found;
}

}  // namespace muster::admin::importer
