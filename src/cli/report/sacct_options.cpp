#include "cli/report/sacct_options.h"

#include <array>

#include <fmt/core.h>

#include "base/hostlist.h"
#include "base/limits.h"

namespace muster::cli {
namespace {

constexpr std::string_view kUsualFormat = "JobID,JobName,Partition,Account,AllocCPUS,State,ExitCode";
constexpr std::string_view kBriefFormat = "JobID,State,ExitCode";
constexpr std::string_view kLongFormat =
    "JobID,JobIDRaw,JobName,Partition,MaxVMSize,MaxVMSizeNode,MaxVMSizeTask,AveVMSize,MaxRSS,MaxRSSNode,MaxRSSTask,"
    "AveRSS,MaxPages,MaxPagesNode,MaxPagesTask,AvePages,MinCPU,MinCPUNode,MinCPUTask,AveCPU,NTasks,AllocCPUS,Elapsed,"
    "State,ExitCode,AveCPUFreq,ReqCPUFreqMin,ReqCPUFreqMax,ReqCPUFreqGov,ReqMem,ConsumedEnergy,MaxDiskRead,"
    "MaxDiskReadNode,MaxDiskReadTask,AveDiskRead,MaxDiskWrite,MaxDiskWriteNode,MaxDiskWriteTask,AveDiskWrite,ReqTRES,"
    "AllocTRES,TRESUsageInAve,TRESUsageInMax,TRESUsageInMaxNode,TRESUsageInMaxTask,TRESUsageInMin,TRESUsageInMinNode,"
    "TRESUsageInMinTask,TRESUsageInTot,TRESUsageOutMax,TRESUsageOutMaxNode,TRESUsageOutMaxTask,TRESUsageOutAve,"
    "TRESUsageOutTot";

// Unlike squeue's, sacct's lists add up when an option is repeated.
template <class T>
Result<> append(std::vector<T>& list, Result<std::vector<T>> more) {
  if (!more) return std::unexpected(std::move(more).error());
  std::ranges::move(*more, std::back_inserter(list));
  return {};
}

template <auto Member>
Result<> add_names(HistorySettings& settings, std::string_view value) {
  return append<std::string>(settings.*Member, split_list(value));
}

template <auto Member>
Result<> add_to_filter(HistorySettings& settings, std::string_view value) {
  return append<std::string>(settings.filter.*Member, split_list(value));
}

Result<> add_jobs(HistorySettings& settings, std::string_view value) {
  auto refs = parse_job_refs(value);
  if (!refs) return fail_within("Bad job/step specified", refs.error());
  if (refs->empty()) return fail(Errc::kBadValue, "Bad job/step specified: the list is empty", "give a job id");
  return append(settings.filter.jobs, std::move(refs));
}

Result<> add_hosts(HistorySettings& settings, std::string_view value) {
  return append(settings.filter.hosts, expand_hostlist(value));
}

Result<> add_users(HistorySettings& settings, std::string_view value) {
  for (const std::string& name : split_list(value)) {
    if (name == "-1") return enable<&HistorySettings::all_users>(settings, name);
    const Result<Uid> user = parse_user(name);
    if (!user) return fail(Errc::kNotFound, fmt::format("Invalid user id: {}", name), user.error().remedy);
    settings.filter.users.push_back(*user);
  }
  return {};
}

Result<> add_groups(HistorySettings& settings, std::string_view value) {
  for (const std::string& name : split_list(value)) {
    MUSTER_ASSIGN(settings.groups.emplace_back(), parse_group(name));
  }
  return {};
}

Result<> add_states(HistorySettings& settings, std::string_view value) {
  for (const std::string& name : split_list(value)) {
    const Result<JobState> state = parse_job_state(name);
    if (!state) {
      return fail(Errc::kBadValue, fmt::format("unrecognized job state value {}", in_quotes(name)),
                  state.error().remedy);
    }
    settings.filter.states.push_back(*state);
  }
  return {};
}

Result<> add_keys(HistorySettings& settings, std::string_view value) {
  for (const std::string& key : split_list(value)) settings.filter.recorded.push_back({"wckey", key});
  return {};
}

Result<> add_fields(HistorySettings& settings, std::string_view fields) {
  settings.format += fmt::format("{},", fields);
  return {};
}

template <auto Member>
Result<> set_time(HistorySettings& settings, std::string_view value) {
  const Result<TimePoint> time = parse_date_time(value, current_time(), Tense::kPast);
  if (!time) return fail_within("Invalid time specification", time.error());
  settings.*Member = *time;
  return {};
}

template <auto Member>
Result<> set_time_limit(HistorySettings& settings, std::string_view value) {
  MUSTER_ASSIGN(settings.*Member, parse_time_limit(value));
  return {};
}

template <auto Member>
Result<> set_range(HistorySettings& settings, std::string_view value) {
  const auto [least_text, most_text] = cut(value, '-');
  const auto least = parse_unsigned(least_text, limits::kCount);
  const auto most = parse_unsigned(most_text.value_or(least_text), limits::kCount);
  if (!least || !most || *least > *most) {
    return fail(Errc::kBadValue, fmt::format("{} is not a count or a range", in_quotes(value)),
                "write one such as 4 or 2-8");
  }
  settings.*Member = CountRange{static_cast<std::int64_t>(*least), static_cast<std::int64_t>(*most)};
  return {};
}

template <Parsable Kind>
Result<> set_parsable(HistorySettings& settings, std::string_view) {
  settings.parsable = Kind;
  return {};
}

Result<> set_unit(HistorySettings& settings, std::string_view value) {
  const std::string unit = to_upper(value.substr(0, 1));
  if (unit.empty() || !std::string_view("KMGTP").contains(unit)) {
    return fail(Errc::kBadValue, fmt::format("Invalid unit type {}", in_quotes(value)), "use K, M, G, T or P");
  }
  settings.sizes.unit = unit.front();
  return {};
}

Result<> keep_units(HistorySettings& settings, std::string_view) {
  settings.sizes.unconverted = true;
  return {};
}

Result<> refuse_completion_log(HistorySettings&, std::string_view) {
  return fail(Errc::kBadValue, "Slurm job completion is disabled: --completion and --file have no log to read",
              "leave the option out; the history has every job");
}

Result<> refuse_associations(HistorySettings&, std::string_view) {
  return fail(Errc::kBadValue, "--associations is not supported", "choose jobs by --accounts and --user");
}

constexpr auto kSacctOptions = std::to_array<Option<HistorySettings>>({
    {{"accounts", 'A', "LIST", "only jobs of these accounts"}, add_to_filter<&JobFilter::accounts>},
    {{"allclusters", 'L', "", ""}, already_so},
    {{"allocations", 'X', "", "leave out steps"}, enable<&HistorySettings::only_jobs>},
    {{"allusers", 'a', "", "everyone's jobs, which is the default for root"}, enable<&HistorySettings::all_users>},
    {{"associations", 'x', "LIST", ""}, refuse_associations},
    {{"batch-script", 'B', "", "the scripts of the jobs named with -j"}, enable<&HistorySettings::scripts>},
    {{"brief", 'b', "", "only ids, states and exit codes"}, enable<&HistorySettings::brief>},
    {{"clusters", 'M', "LIST", "this cluster's name, or all"}, keep_text<&HistorySettings::clusters>},
    {{"completion", 'c', "", ""}, refuse_completion_log},
    {{"constraints", 'C', "LIST", "only jobs that asked for all of these features"},
     add_names<&HistorySettings::constraints>},
    {{"delimiter", 0, "TEXT", "in place of | with -p and -P"}, keep_text<&HistorySettings::delimiter>},
    {{"duplicates", 'D', "", "add the earlier runs of requeued jobs"}, enable<&HistorySettings::duplicates>},
    {{"endtime", 'E', "TIME", "the end of the period; by default now"}, set_time<&HistorySettings::until>},
    {{"env-vars", 0, "", "the environments of the jobs named with -j"}, enable<&HistorySettings::environments>},
    {{"federation", 0, "", ""}, already_so},
    {{"fields", 'o', "LIST", ""}, add_fields},
    {{"file", 'f', "FILE", ""}, refuse_completion_log},
    {{"flags", 'F', "LIST", ""}, add_names<&HistorySettings::flags>},
    {{"format", 'o', "LIST", "columns as NAME[%[-]WIDTH]"}, add_fields},
    {{"gid", 'g', "LIST", ""}, add_groups},
    {{"group", 'g', "LIST", "only jobs of these groups"}, add_groups},
    {{"help", 'h', "", "show this help"}, enable<&HistorySettings::help>},
    {{"help-fields", 'e', "", ""}, enable<&HistorySettings::list_fields>},
    {{"helpformat", 'e', "", "list the fields"}, enable<&HistorySettings::list_fields>},
    {{"jobs", 'j', "LIST", "only these jobs or steps, however old: 12,13_4,14.0"}, add_jobs},
    kJsonOption<HistorySettings>,
    {{"local", 0, "", ""}, already_so},
    {{"long", 'l', "", "many columns"}, enable<&HistorySettings::long_form>},
    {{"name", 0, "LIST", "only jobs with these names"}, add_to_filter<&JobFilter::names>},
    {{"ncpus", 'I', "MIN[-MAX]", "only jobs with this many CPUs"}, set_range<&HistorySettings::cpus>},
    {{"nnodes", 'i', "MIN[-MAX]", "only jobs with this many nodes"}, set_range<&HistorySettings::nodes>},
    {{"noconvert", 0, "", "2048M in place of 2G"}, keep_units},
    {{"nodelist", 'N', "HOSTS", "only jobs that ran on one of these nodes"}, add_hosts},
    {{"noheader", 'n', "", "leave out the header"}, enable<&HistorySettings::no_header>},
    {{"parsable", 'p', "", "a | after each value, and no padding"}, set_parsable<Parsable::kDelimiterAfterEach>},
    {{"parsable2", 'P', "", "a | between values, and no padding"}, set_parsable<Parsable::kDelimiterBetween>},
    {{"partition", 'r', "LIST", "only jobs in these partitions"}, add_to_filter<&JobFilter::partitions>},
    {{"qos", 'q', "LIST", "only jobs with these qualities of service"}, add_names<&HistorySettings::qos>},
    {{"reason", 'R', "LIST", "only jobs that wait for one of these reasons"}, add_names<&HistorySettings::reasons>},
    {{"starttime", 'S', "TIME", "the start of the period; by default midnight, or now with -s"},
     set_time<&HistorySettings::from>},
    {{"state", 's', "LIST", "only jobs that were in one of these states in the period"}, add_states},
    {{"timelimit-max", 'K', "TIME", "with -k: the longest time limit"},
     set_time_limit<&HistorySettings::most_time_limit>},
    {{"timelimit-min", 'k', "TIME", "only jobs with this time limit, or with -K the shortest"},
     set_time_limit<&HistorySettings::least_time_limit>},
    {{"truncate", 'T', "", "cut start and end times to the period"}, enable<&HistorySettings::truncate>},
    {{"uid", 'u', "LIST", ""}, add_users},
    {{"units", 0, "K|M|G|T|P", "show sizes in this unit"}, set_unit},
    {{"usage", 0, "", ""}, enable<&HistorySettings::help>},
    {{"use-local-uid", 0, "", ""}, already_so},
    {{"user", 'u', "LIST", "only jobs of these users; by default your own"}, add_users},
    {{"verbose", 'v', "", "say what the period is"}, enable<&HistorySettings::verbose>},
    {{"version", 'V', "", "show the Slurm release that this matches"}, enable<&HistorySettings::version>},
    {{"wckeys", 'W', "LIST", "only jobs with these workload keys"}, add_keys},
    {{"whole-hetjob", 0, "[yes|no]", ""}, already_so},
    kYamlOption<HistorySettings>,
});

}  // namespace

Result<HistorySettings> read_history_settings(Arguments arguments) {
  HistorySettings settings;
  MUSTER_ASSIGN(const std::vector<std::string> operands, apply_options(arguments, kSacctOptions, settings));
  if (!operands.empty()) {
    return fail(Errc::kBadValue, fmt::format("Unknown arguments: {}", some_of(operands)),
                "name jobs with -j, and join the items of a list with commas");
  }
  if ((settings.scripts || settings.environments) && settings.filter.jobs.empty()) {
    return fail(Errc::kBadValue, "for scripts or environments you must also request specific jobs", "add -j JOB");
  }
  if (settings.brief) settings.format += fmt::format("{},", kBriefFormat);
  if (settings.long_form) settings.format += kLongFormat;
  if (settings.format.empty()) settings.format = or_else(environment_value("SACCT_FORMAT").value_or(""), kUsualFormat);
  return settings;
}

void print_history_help() {
  print(format_help("sacct [OPTION]...", "Lists past and present jobs, and their steps.", flags_of(kSacctOptions)));
}

}  // namespace muster::cli
