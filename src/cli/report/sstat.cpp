#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "cli/commands.h"
#include "cli/common/connection.h"
#include "cli/report/job_values.h"
#include "cli/report/report_options.h"
#include "cli/report/sacct_layout.h"
#include "cli/watch/live.h"

namespace muster::cli {
namespace {

struct SstatSettings : ReportSettings {
  bool all_steps{};
  bool list_fields{};
  bool pids{};
  bool unconverted{};
  Parsable parsable{};
  std::string format;
  std::vector<JobRef> jobs;
};

constexpr std::string_view kPidFormat = "JobID,Nodelist,Pids";
constexpr std::string_view kSstatUsualFormat =
    "JobID,MaxVMSize,MaxVMSizeNode,MaxVMSizeTask,AveVMSize,MaxRSS,MaxRSSNode,MaxRSSTask,AveRSS,MaxPages,MaxPagesNode,"
    "MaxPagesTask,AvePages,MinCPU,MinCPUNode,MinCPUTask,AveCPU,NTasks,AveCPUFreq,ReqCPUFreqMin,ReqCPUFreqMax,"
    "ReqCPUFreqGov,ConsumedEnergy,MaxDiskRead,MaxDiskReadNode,MaxDiskReadTask,AveDiskRead,MaxDiskWrite,"
    "MaxDiskWriteNode,MaxDiskWriteTask,AveDiskWrite,TRESUsageInAve,TRESUsageInMax,TRESUsageInMaxNode,"
    "TRESUsageInMaxTask,TRESUsageInMin,TRESUsageInMinNode,TRESUsageInMinTask,TRESUsageInTot,TRESUsageOutAve,"
    "TRESUsageOutMax,TRESUsageOutMaxNode,TRESUsageOutMaxTask,TRESUsageOutMin,TRESUsageOutMinNode,TRESUsageOutMinTask,"
    "TRESUsageOutTot";

Result<> add_jobs(SstatSettings& settings, std::string_view value) {
  const auto refs = parse_job_refs(value);
  if (!refs) return fail_within("Bad job/step specified", refs.error());
  settings.jobs.insert(settings.jobs.end(), refs->begin(), refs->end());
  return {};
}

Result<> add_fields(SstatSettings& settings, std::string_view fields) {
  settings.format += fmt::format("{},", fields);
  return {};
}

template <Parsable Kind>
Result<> set_parsable(SstatSettings& settings, std::string_view) {
  settings.parsable = Kind;
  return {};
}

constexpr auto kSstatOptions = std::to_array<Option<SstatSettings>>({
    {{"allsteps", 'a', "", "every running step, the batch script too"}, enable<&SstatSettings::all_steps>},
    {{"fields", 'o', "LIST", ""}, add_fields},
    {{"format", 'o', "LIST", "columns as NAME[%[-]WIDTH]"}, add_fields},
    {{"help", 'h', "", "show this help"}, enable<&SstatSettings::help>},
    {{"helpformat", 'e', "", "list the fields"}, enable<&SstatSettings::list_fields>},
    {{"jobs", 'j', "LIST", "these jobs or steps: 12,13.0,14.batch; a job alone means its lowest numbered step"},
     add_jobs},
    {{"noconvert", 0, "", "2048K in place of 2M"}, enable<&SstatSettings::unconverted>},
    {{"noheader", 'n', "", "leave out the header"}, enable<&SstatSettings::no_header>},
    {{"parsable", 'p', "", "a | after each value, and no padding"}, set_parsable<Parsable::kDelimiterAfterEach>},
    {{"parsable2", 'P', "", "a | between values, and no padding"}, set_parsable<Parsable::kDelimiterBetween>},
    {{"pidformat", 'i', "", "each step's nodes; process ids are not collected"}, enable<&SstatSettings::pids>},
    {{"usage", 0, "", ""}, enable<&SstatSettings::help>},
    {{"verbose", 'v', "", "say which jobs are asked for"}, enable<&SstatSettings::verbose>},
    {{"version", 'V', "", "show the Slurm release that this matches"}, enable<&SstatSettings::version>},
});

Result<SstatSettings> read_sstat_settings(Arguments arguments) {
  SstatSettings settings;
  MUSTER_ASSIGN(const std::vector<std::string> operands, apply_options(arguments, kSstatOptions, settings));
  for (const std::string& operand : operands) MUSTER_TRY(add_jobs(settings, operand));
  if (settings.pids) settings.format += kPidFormat;
  if (settings.format.empty()) settings.format = kSstatUsualFormat;
  return settings;
}

void print_sstat_help() {
  print(format_help("sstat [OPTION]... -j JOB[.STEP]", "Shows what the steps of running jobs have used so far.",
                    flags_of(kSstatOptions)));
}

// Adds the hosts' readings to the step's usage, and returns the memory that it holds now. With a host unheard from,
// the sums would be too low, so there are none.
std::optional<std::uint64_t> add_readings(Step& step, const LivePage& live) {
  Usage usage = step.usage;
  std::optional<std::uint64_t> memory_kib;
  for (const LiveHost& host : live.hosts) {
    const HostShare* share = share_on(step.allocation, host.host.config.name);
    if (share == nullptr || share->released) continue;
    if (!host.sample || !host.host.responding) return std::nullopt;
    for (const StepReading& reading : host.sample->steps) {
      if (reading.attempt != step.attempt || reading.step != step.id) continue;
      usage.add(reading.usage);
      memory_kib = memory_kib.value_or(0) + reading.memory_kib;
    }
  }
  step.usage = usage;
  return memory_kib;
}

void keep_chosen_steps(std::vector<Step>& steps, const JobRef& ref, bool all) {
  if (ref.step) {
    std::erase_if(steps, [&](const Step& step) { return step.id != *ref.step; });
  } else if (!all) {
    std::erase_if(steps, [](const Step& step) { return step.id == StepId::kBatch; });
    if (!steps.empty()) steps.resize(1);
  }
}

// As in Slurm, a job with nothing to show is complained of, and does not change the exit status.
Result<> print_job(wire::Client& client, const JobRef& ref, const SstatSettings& settings,
                   const HistoryLayout& layout) {
  const JobRef whole{.id = ref.id, .tasks = ref.tasks};
  const std::string name = format_job_ref(whole);
  MUSTER_ASSIGN(JobPage page, list_all(client, {.filter = {.jobs = {whole}}, .with_steps = true}));
  const bool runs = std::ranges::any_of(page.jobs, [](const JobView& view) { return !view.steps.empty(); });
  const HistoryContext context{.now = current_time(), .sizes = {.unconverted = settings.unconverted}};
  bool shown = false;
  for (JobView& view : page.jobs) {
    keep_chosen_steps(view.steps, ref, settings.all_steps);
    if (view.steps.empty()) continue;
    MUSTER_ASSIGN(const LivePage live, fetch_fresh(client, {.job = view.job.id}));
    for (Step& step : view.steps) {
      const std::optional<std::uint64_t> memory_kib = add_readings(step, live);
      if (!memory_kib) step.usage = {};
      print(layout.line({.context = &context, .view = &view, .step = &step, .live_memory_kib = memory_kib}));
    }
    shown = true;
  }
  if (shown) return {};
  if (page.jobs.empty()) {
    report({.cause = "couldn't get steps for job " + name, .remedy = "if it has ended, see sacct -j " + name});
  } else if (!runs) {
    report({.cause = "No steps running for job " + name});
  } else if (ref.step) {
    report({.cause = fmt::format("step {} is not running", format_job_ref(ref)), .remedy = "-a shows those that are"});
  } else {
    note(fmt::format("job {0} runs only its batch script; see it with -j {0}.batch, or -a", name));
  }
  return {};
}

Result<> show_sstat(const SstatSettings& settings) {
  if (settings.list_fields) {
    print(list_history_fields(status_fields()));
    return {};
  }
  HistoryLayout layout{.parsable = settings.parsable, .delimiter = "|"};
  MUSTER_ASSIGN(layout.columns, parse_history_format(settings.format, status_fields()));
  if (settings.jobs.empty()) return fail(Errc::kBadValue, "You didn't give me any jobs to stat.", "add -j JOB");
  MUSTER_ASSIGN(wire::Client client, wire::Client::connect());
  if (!settings.no_header) print(layout.header());
  for (const JobRef& ref : settings.jobs) {
    if (settings.verbose) note("asking for " + format_job_ref(ref));
    MUSTER_TRY(print_job(client, ref, settings, layout));
  }
  return {};
}

}  // namespace

int sstat(Arguments arguments) { return run_report(read_sstat_settings(arguments), print_sstat_help, show_sstat); }

}  // namespace muster::cli
