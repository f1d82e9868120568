#include <fmt/core.h>

#include "base/files.h"
#include "base/system.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/submit/grant.h"
#include "cli/submit/inheritance.h"
#include "cli/submit/job_keeper.h"
#include "cli/submit/local_command.h"
#include "cli/submit/module_options.h"
#include "cli/submit/option_reader.h"
#include "cli/submit/submission.h"
#include "launch/own_environment.h"

namespace muster::cli {
namespace {

constexpr std::string_view kSrunUsage = "srun [OPTION]... COMMAND [ARGUMENT]...";
constexpr std::string_view kSrunSummary =
    "Runs a command as one or more tasks, and carries their input and output.\n"
    "Inside a job it starts a step of that job; elsewhere it first waits for a job of its own.\n"
    "The command line overrides SLURM_* and SRUN_* variables.";
constexpr std::string_view kNoResources = "Unable to allocate resources";

// The step has ended by then, and only its record is waited for.
constexpr Seconds kRecordPatience{5};
constexpr int kMostStepTries = 40;  // A relay waits 8 s before each refusal.

std::string no_step(JobId job) { return fmt::format("Unable to create step for job {}", job); }

StepSpec step_of(const JobOptions& options) {
  const JobSpec& spec = options.submit.spec;
  StepSpec step{.name = spec.name,
                .resources = spec.resources,
                .layout = spec.layout,
                .exact = options.exact || options.chosen("cpus-per-task") || options.chosen("cpus-per-gpu"),
                .overlap = options.overlap,
                .relative = options.relative,
                .tasks_per_gpu = options.tasks_per_gpu,
                .token = random_bits(),
                .task_for_each_gpu = options.has_task_for_each_gpu()};
  Resources& resources = step.resources;
  resources.partitions.clear();
  resources.min_cpus_per_node = 0;
  const bool exclusive = std::exchange(resources.exclusive, false);
  if (step.task_for_each_gpu && options.job) {
    step.exact = options.chosen("cpus-per-gpu") || (options.exact && resources.cpus_per_gpu != 0);
    resources.cpus_per_task = 0;
  }
  if (options.job) {
    step.time_limit = spec.time_limit;
    step.exact = (step.exact || exclusive) && !options.chosen("whole");
  } else {
    step.is_only_step = true;
    // The job has chosen the hosts, and the step takes them all.
    resources.min_nodes = resources.max_nodes = 0;
    resources.constraint = resources.required_hosts = resources.excluded_hosts = "";
  }
  return step;
}

// --prolog and --epilog are given the step's command as their arguments. Their failure does not stop the step.
void run_hook(const std::string& program, const StepCreated& created, const StepOptions& step) {
  if (program.empty() || equals_ignoring_case(program, "none")) return;
  std::vector<std::string> words{program};
  words.insert(words.end(), step.command.begin(), step.command.end());
  Environment environment = launch::own_environment();
  set_job_variables(environment, created.job, created.cluster);
  const Result<LocalCommand> hook = LocalCommand::start(std::move(words), environment, ".");
  if (!hook) {
    warn(describe(hook.error()));
  } else if (const ExitStatus exit = hook->wait(); !exit.succeeded()) {
    warn(fmt::format("{} ended with status {}", in_quotes(program), exit.shell_status()));
  }
}

Result<ExitStatus> run_tasks(const StepCreated& created, const JobOptions& options) {
  run_hook(options.prolog, created, options.step);
  Result<ExitStatus> exit = run_step(created, options.step);
  run_hook(options.epilog, created, options.step);
  return exit;
}

// Gives Errc::kBusy if `until` comes first. A restarted controller has forgotten the request, and is asked again.
Result<StepCreated> await_step(wire::Client& client, CreateStep request, std::optional<TimePoint> until) {
  request.wait = true;
  while (true) {
    MUSTER_TRY(client.send(request));
    if (!wait_readable(client.fd(), {.time = until})) return fail(Errc::kBusy, "Requested nodes are busy");
    Result<StepCreated> created = client.receive<StepCreated>();
    if (created || created.error().code != Errc::kUnreachable) return created;
    MUSTER_ASSIGN(client, wire::Client::connect(wire::kReplyPatience));
  }
}

Checked<StepCreated> create_step(wire::Client& client, const JobOptions& options) {
  const CreateStep request{.job = *options.job, .spec = step_of(options)};
  const JobId job = request.job.id;
  Result<StepCreated> created = client.call(request);
  // A job that runs should outlast the controller's absence, or its database's. The request's token keeps it one step.
  for (int tries = 0; tries < kMostStepTries && !created && created.error().code == Errc::kUnreachable; ++tries) {
    MUSTER_ASSIGN(client, wire::Client::connect(wire::kReplyPatience));
    created = client.call(request);
  }
  if (!created && created.error().code == Errc::kBusy && options.immediate != Seconds{0}) {
    inform(options,
           fmt::format("Job {} step creation temporarily disabled, retrying ({})", job, created.error().cause));
    created = await_step(client, request,
                         options.immediate ? std::optional(current_time() + *options.immediate) : std::nullopt);
    if (created) inform(options, fmt::format("Step created for job {}", job));
  }
  if (created) return *std::move(created);
  Error error = std::move(created).error();
  if (error.code == Errc::kBusy) return too_busy(no_step(job));
  if (error.code != Errc::kNotFound && error.code != Errc::kEnded) return fail_within(no_step(job), std::move(error));
  if (!options.chosen("jobid")) error.remedy = "SLURM_JOB_ID names it; to ask for a new job, leave that job's shell";
  return fail_within(fmt::format("Unable to confirm allocation for job {}", job), std::move(error));
}

Checked<int> join_job(wire::Client& client, const JobOptions& options) {
  if (options.submit.trial) {
    return fail(Errc::kBadValue, "--test-only applies to a job, not to a step", "run it outside the job");
  }
  MUSTER_ASSIGN(const StepCreated created, create_step(client, options));
  MUSTER_ASSIGN(const ExitStatus exit, run_tasks(created, options));
  // So that sacct is current, and the next step finds the resources free.
  (void)client.call(AwaitStep{.attempt = created.step.attempt, .step = created.step.id}, kRecordPatience);
  return exit.shell_status();
}

Result<ExitStatus> run_only_step(JobWatch& watch, const JobOptions& options) {
  const Result<StepCreated> created = watch.create_step(step_of(options));
  if (!created) return fail_within(no_step(watch.job()), created.error());
  const JobKeeper keeper(watch);
  return run_tasks(*created, options);
}

Checked<int> run_own_job(wire::Client client, const JobOptions& options) {
  MUSTER_ASSIGN(const Submitted submitted, submit(client, options, kNoResources));
  if (options.submit.trial) return 0;
  JobWatch watch(std::move(client), submitted.job, JobKind::kInteractive);
  if (!submitted.started) MUSTER_TRY(await_grant(watch, submitted, options, kNoResources));
  const Result<ExitStatus> exit = run_only_step(watch, options);
  if (const Result<> finished = watch.finish(exit.value_or(ExitStatus{.code = kRefusedStatus})); !finished) {
    warn(describe(finished.error()));
  }
  if (!exit) return std::unexpected(exit.error());
  return exit->shell_status();
}

Result<> complete_step(JobOptions& options, std::vector<std::string> command) {
  StepOptions& step = options.step;
  step.command = std::move(command);
  step.work_dir = options.spec().work_dir;
  step.streams = options.spec().streams;
  step.quiet = options.quiet;
  if (!options.sources.contains("cpu-bind") && options.spec().layout.sockets != SocketOrder::kDefault)
    step.cpu_binding.unit = CpuUnit::kCore;
  if (step.torch) {
    if (!options.sources.contains("kill-on-bad-exit")) step.kill_on_bad_exit = true;
    // A worker finds its GPU by LOCAL_RANK, among all of the host's.
    if (!options.chosen("gpu-bind")) step.gpu_binding = {.kind = GpuBinding::Kind::kNone};
  }
  MUSTER_ASSIGN(step.inheritance, capture_inheritance(options));
  MUSTER_TRY(settle_modules(options, step.inheritance.environment.unpack()));
  return check_step_options(step);
}

Checked<int> run_srun(Arguments arguments) {
  OptionReader reader(Submitter::kSrun);
  MUSTER_ASSIGN(std::vector<std::string> command, reader.add_command_line(arguments));
  reader.add_variables();
  MUSTER_ASSIGN(JobOptions options, reader.options(current_time()));
  if (reader.answer_question(options, kSrunUsage, kSrunSummary)) return 0;
  if (options.spec().recorded_value("mpi") == "list") {
    print("MPI plugin types are...\n\tnone\n\tpmix\n");
    return 0;
  }
  if (command.empty() && !options.submit.trial) {
    return fail(Errc::kBadValue, "No command given to execute",
                "name one after the options, as in `srun -n 2 hostname`");
  }

  options.spec().kind = JobKind::kInteractive;
  if (!command.empty()) options.spec().command = command.front();
  MUSTER_TRY(complete_request(options, arguments, base_name(options.spec().command)));
  if (!command.empty()) MUSTER_TRY(complete_step(options, std::move(command)));

  Result<wire::Client> client = connect_for(options);
  if (!client) return fail_within(options.job ? no_step(options.job->id) : std::string(kNoResources), client.error());
  return options.job ? join_job(*client, options) : run_own_job(*std::move(client), options);
}

}  // namespace

int srun(Arguments arguments) { return conclude(run_srun(arguments)); }

}  // namespace muster::cli
