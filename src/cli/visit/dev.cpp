#include <unistd.h>

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "base/in_words.h"
#include "base/system.h"
#include "base/text.h"
#include "cli/admin/invocation.h"
#include "cli/admin/json.h"
#include "cli/commands.h"
#include "cli/common/connection.h"
#include "cli/submit/batch_request.h"
#include "cli/submit/job_watch.h"
#include "cli/submit/submission.h"
#include "cli/visit/ssh_names.h"
#include "model/config_entry.h"

namespace muster::cli {
namespace {

constexpr std::string_view kDevSummary =
    "Starts a small job to work in, or finds the one that you have, and says how to connect to it.\n"
    "It stays when you disconnect, until its time is up or you stop it. NAME is dev unless you give another.\n"
    "The site sets its usual size, and may cap it.";

// Those from kFirstSbatchFlag on are sbatch's.
enum DevFlag : std::uint8_t { kStopFlag, kNoWaitFlag, kJsonFlag, kDevHelpFlag, kFirstSbatchFlag };
constexpr auto kDevFlags = std::to_array<Flag>({
    {"stop", 0, "", "end the workspace"},
    {"no-wait", 0, "", "do not wait for it to start"},
    {"json", 0, "", "print one JSON object"},
    kHelpFlag,
    {"cpus", 'c', "COUNT", "CPUs"},
    {"cpus-per-task", 0, "COUNT", ""},
    {"mem", 0, "SIZE", "memory, such as 16G"},
    {"gpus", 'G', "[TYPE:]COUNT", "GPUs"},
    {"gres", 0, "LIST", "devices, as for sbatch; none declines the site's default"},
    {"time", 't', "TIME", "how long it lasts, such as 8h, 15d or 2-00:00:00"},
    {"partition", 'p', "NAME", "where it runs"},
    {"account", 'A', "NAME", "the account to charge"},
    {"qos", 'q', "NAME", "the quality of service"},
    {"constraint", 'C', "FEATURES", "what its host must have"},
    {"nodelist", 'w', "HOST", "the host to run on"},
    {"exclude", 'x', "HOSTS", "hosts not to run on"},
    {"reservation", 0, "NAME", "the reservation to run in"},
    {"modules", 0, "RECIPE", "a recipe of modules for `muster ssh` to start with"},
});

struct DevSettings {
  std::string name = "dev";
  std::vector<std::string> sbatch_flags;
  std::array<bool, kFirstSbatchFlag> on{};
};

std::string as_sbatch_flag(std::string_view name, const std::string& value) {
  if (name == "gpus" && value == "0") return "--gres=none";
  if (const Result<Seconds> span = parse_span(value); name == "time" && span)
    return "--time=" + format_padded_duration(*span);
  return fmt::format("--{}={}", name == "cpus" ? "cpus-per-task" : name, value);
}

Result<DevSettings> read_dev_arguments(Arguments arguments) {
  MUSTER_ASSIGN(const CommandLine line, parse_command_line(arguments, kDevFlags, Operands::kAnywhere));
  DevSettings settings;
  for (const FlagUse& use : line.flags) {
    if (use.index < kFirstSbatchFlag) {
      settings.on.at(use.index) = true;
    } else {
      settings.sbatch_flags.push_back(as_sbatch_flag(kDevFlags.at(use.index).name, use.value.value_or("")));
    }
  }
  if (line.operands.empty()) return settings;
  MUSTER_TRY(expect_no_operands(std::span(line.operands).subspan(1)));
  settings.name = line.operands.front();
  if (is_name(settings.name) && !parse_job_ref(settings.name)) return settings;
  return fail(Errc::kBadValue, in_quotes(settings.name) + " cannot name a workspace",
              "use letters, digits, - and _, and not a number alone");
}

Result<std::optional<Job>> find_workspace(wire::Client& client, const std::string& name) {
  const JobFilter filter{.users = {::geteuid()}, .names = {name}, .names_in_any_case = true};
  MUSTER_ASSIGN(const JobPage page, list_all(client, {.filter = filter}));
  for (const JobView& view : page.jobs) {
    if (view.job.spec->is_workspace && !has_ended(view.job.settled_state())) return view.job;
  }
  return std::nullopt;
}

Result<> submit_workspace(wire::Client& client, const DevSettings& settings) {
  const std::string home = find_account(::geteuid()).value_or(Account{.home = "/"}).home;
  std::vector<std::string> arguments{"--job-name=" + settings.name, "--chdir=" + home, "--output=/dev/null",
                                     "--wrap=exec sleep 2147483647"};
  arguments.insert(arguments.end(), settings.sbatch_flags.begin(), settings.sbatch_flags.end());
  Checked<std::optional<JobOptions>> request = batch_request(arguments);
  if (!request) return std::unexpected(request.error().error);
  JobOptions& options = **request;
  options.spec().is_workspace = true;
  MUSTER_TRY(submit(client, options, "cannot start the workspace"));
  return {};
}

// Another `muster dev` may be making it at the same moment.
Result<Job> find_or_start_workspace(wire::Client& client, const DevSettings& settings, bool& is_new) {
  MUSTER_ASSIGN(std::optional<Job> job, find_workspace(client, settings.name));
  if (job) return *std::move(job);
  const Result<> submitted = submit_workspace(client, settings);
  is_new = submitted.has_value();
  MUSTER_ASSIGN(job, find_workspace(client, settings.name));
  if (job) return *std::move(job);
  MUSTER_TRY(submitted);
  return fail(Errc::kEnded, "the workspace ended at once", "`sacct` has its id, and `muster why ID` the cause");
}

Result<Job> await_workspace(wire::Client client, const Job& job) {
  note(fmt::format("waiting for job {0} to start; `muster why {0}` says why, and Ctrl-C leaves it in the queue",
                   job.id));
  MUSTER_ASSIGN(const std::optional<JobView> view,
                JobWatch(std::move(client), job.id, JobKind::kBatch).await(Milestone::kStarted));
  if (!has_ended(view->job.settled_state())) return view->job;
  return fail(Errc::kEnded, fmt::format("job {} has ended", job.id), fmt::format("`muster why {}` says how", job.id));
}

void describe_workspace(const DevSettings& settings, const Job& job, const std::string& cluster, bool is_new) {
  const bool runs = job.state != JobState::kPending;
  const Totals size = runs ? totals_of(job.allocation) : job.requested;
  const std::optional<TimePoint> end = runs && job.time_limit != kUnlimited
                                           ? std::optional(*job.start_time + job.time_limit + job.suspended_for)
                                           : std::nullopt;
  const std::string& name = job.spec->name;
  if (settings.on[kJsonFlag]) {
    print_json({{"name", name},
                {"job", format_as(job.id)},
                {"state", name_of(job.state)},
                {"new", is_new},
                {"host", runs ? Json(hostlist_of(job.allocation)) : Json()},
                {"cpus", count_of(size.cpus)},
                {"memory_mib", size.memory.value},
                {"gpus", size.gpus},
                {"ends", end ? Json(json_time(*end)) : Json()},
                {"ssh_name", ssh_name_of(name, cluster)}});
    return;
  }
  print(fmt::format("Workspace {} is job {}, and {} with {}, {} of memory and {}{}.\n", name, job.id,
                    runs ? fmt::format("{} on {}", job.state == JobState::kSuspended ? "is suspended" : "runs",
                                       hostlist_of(job.allocation))
                         : "waits to start",
                    counted(count_of(size.cpus), "CPU"), format_memory(size.memory),
                    size.gpus == 0 ? "no GPU" : counted(size.gpus, "GPU"),
                    end ? ", until " + format_time(*end, "%a %d %b %H:%M") : ""));
  print(
      fmt::format("  From here:         muster ssh {0}\n"
                  "  From your laptop:  ssh {1}   (in VS Code or Cursor: Connect to Host, {1})\n"
                  "  The first time:    muster keys add, and muster ssh-config\n"
                  "  To end it:         muster dev --stop{2}\n",
                  name, ssh_name_of(name, cluster), name == "dev" ? "" : " " + name));
}

Result<> stop_workspace(wire::Client& client, const DevSettings& settings) {
  MUSTER_ASSIGN(const std::optional<Job> job, find_workspace(client, settings.name));
  if (!job)
    return fail(Errc::kNotFound, fmt::format("you have no workspace named {}", settings.name),
                "`squeue --me` lists your jobs");
  MUSTER_ASSIGN(const JobsChanged outcome,
                client.call(ChangeJobs{.filter = {.jobs = {{.id = job->id}}}, .action = CancelJob{}}));
  if (!outcome.failures.empty()) return std::unexpected(outcome.failures.front().error);
  if (settings.on[kJsonFlag]) {
    print_json({{"name", job->spec->name}, {"job", format_as(job->id)}, {"state", name_of(JobState::kCancelled)}});
  } else {
    print(fmt::format("Stopped workspace {} (job {}).\n", job->spec->name, job->id));
  }
  return {};
}

Result<> run_dev(const DevSettings& settings) {
  MUSTER_ASSIGN(wire::Client client, wire::Client::connect());
  if (settings.on[kStopFlag]) return stop_workspace(client, settings);
  MUSTER_ASSIGN(const ControllerStatus status, client.call(Ping{}));
  bool is_new = false;
  MUSTER_ASSIGN(Job job, find_or_start_workspace(client, settings, is_new));
  if (!is_new && !settings.sbatch_flags.empty()) {
    warn(fmt::format("the workspace is there already, so {} had no effect; stop it first, or give another name",
                     join(settings.sbatch_flags, " ")));
  }
  if (job.state == JobState::kPending && !settings.on[kNoWaitFlag]) {
    MUSTER_ASSIGN(job, await_workspace(std::move(client), job));
  }
  describe_workspace(settings, job, status.cluster, is_new);
  return {};
}

}  // namespace

int dev(Arguments arguments) {
  const Result<DevSettings> settings = read_dev_arguments(arguments);
  if (!settings) return report(settings.error(), 2);
  if (settings->on[kDevHelpFlag]) {
    print(format_help("muster dev [OPTION]... [NAME]", kDevSummary, kDevFlags));
    return 0;
  }
  if (settings->on[kStopFlag] && !settings->sbatch_flags.empty())
    return report({.cause = "--stop takes only a workspace's name", .remedy = "leave the other options out"}, 2);
  const Result<> outcome = run_dev(*settings);
  return outcome ? 0 : report(outcome.error());
}

}  // namespace muster::cli
