#include "cli/step/step_plan.h"

#include <fcntl.h>

#include <fmt/core.h>

#include "base/files.h"
#include "base/limits.h"
#include "base/saved_text.h"
#include "base/system.h"
#include "base/text.h"
#include "cli/common/command.h"
#include "cli/step/local_streams.h"
#include "cli/step/multi_prog.h"
#include "launch/descriptors.h"
#include "model/file_pattern.h"

namespace muster::cli {
namespace {

using Kind = wire::Route::Kind;

Result<MultiProg> read_multi_prog(const std::string& path) {
  MUSTER_ASSIGN(std::string bytes, read_file(path, limits::kScriptBytes));
  Result<MultiProg> file = MultiProg::parse(clean_saved_text(std::move(bytes)).text);
  if (!file) return fail_within(fmt::format("--multi-prog file {}", in_quotes(path)), file.error());
  return file;
}

Result<> plan_commands(const Step& step, const StepOptions& options, StepPlan& plan) {
  if (!options.multi_prog) {
    plan.commands.assign(step.allocation.size(), {{options.command}});
    return {};
  }
  MUSTER_ASSIGN(const MultiProg file, read_multi_prog(options.command.front()));
  for (const std::vector<std::uint32_t>& ranks : assign_ranks(step)) {
    std::vector<wire::Command>& commands = plan.commands.emplace_back();
    for (const std::uint32_t rank : ranks) {
      MUSTER_ASSIGN(std::vector<std::string> words, file.command_of(rank));
      words.insert(words.end(), options.command.begin() + 1, options.command.end());
      commands.push_back({std::move(words)});
    }
  }
  return {};
}

Result<> open_own_file(const StepCreated& created, const wire::Route& route, int stream, StepPlan& plan) {
  if (route.kind != Kind::kSrun || route.pattern.empty()) return {};
  const std::string path =
      expand_file_pattern(route.pattern, created.job, {.user = user_name(created.job.uid), .step = created.step.id});
  Result<Fd> file =
      stream == STDIN_FILENO ? open_file(path, O_RDONLY) : launch::open_output(path, !plan.request.append);
  constexpr std::array kNames{"stdin", "stdout", "stderr"};
  if (!file) return fail_within(fmt::format("Could not open {} file", kNames.at(stream)), file.error());
  plan.streams.at(stream) = plan.files.emplace_back(*std::move(file)).get();
  return {};
}

Result<> plan_streams(const StepCreated& created, const Streams& streams, StepPlan& plan) {
  wire::StartTasks& request = plan.request;
  const std::uint32_t tasks = totals_of(created.step.allocation).tasks;
  const OpenMode mode =
      streams.open_mode == OpenMode::kDefault ? created.job.spec->streams.open_mode : streams.open_mode;
  request.append = appends(created.job, mode);
  request.input = parse_route(streams.input, tasks);
  request.output = parse_route(streams.output, tasks);
  request.error = streams.error.empty() ? request.output : parse_route(streams.error, tasks);

  MUSTER_TRY(open_own_file(created, request.input, STDIN_FILENO, plan));
  MUSTER_TRY(open_own_file(created, request.output, STDOUT_FILENO, plan));
  if (request.error != request.output) return open_own_file(created, request.error, STDERR_FILENO, plan);
  if (plan.streams[STDOUT_FILENO] != STDOUT_FILENO) plan.streams[STDERR_FILENO] = plan.streams[STDOUT_FILENO];
  return {};
}

wire::Mpi mpi_for(const StepCreated& created, const StepOptions& options) {
  if (options.pmix) return *options.pmix ? wire::Mpi::kRequired : wire::Mpi::kNone;
  // An elastic job's step may have several at its next size.
  const bool several = totals_of(created.step.allocation).tasks > 1 || created.job.spec->resources->elasticity;
  return several ? wire::Mpi::kWherePossible : wire::Mpi::kNone;
}

}  // namespace

wire::Route parse_route(std::string_view text, std::uint32_t tasks) {
  if (text.empty() || equals_ignoring_case(text, "all")) return {.kind = Kind::kSrun};
  if (equals_ignoring_case(text, "none") || text == "/dev/null") return {.kind = Kind::kNowhere};
  if (const auto rank = parse_unsigned(text); rank && *rank < tasks) {
    return {.kind = Kind::kSrun, .only_rank = static_cast<std::uint32_t>(*rank)};
  }
  return {.kind = names_many_files(text) ? Kind::kHostFile : Kind::kSrun, .pattern = std::string(text)};
}

Result<> check_step_options(const StepOptions& options) {
  if (options.command.empty()) return fail(Errc::kBadValue, "No command given to execute", "name a program to run");
  if (options.multi_prog) MUSTER_TRY(read_multi_prog(options.command.front()));
  const Streams& streams = options.streams;
  if (options.pty && !(streams.input.empty() && streams.output.empty() && streams.error.empty())) {
    return fail(Errc::kBadValue, "--pty is incompatible with --input, --output and --error", "leave one of them out");
  }
  return {};
}

Result<StepPlan> plan_step(const StepCreated& created, const StepOptions& options) {
  MUSTER_TRY(check_step_options(options));
  StepPlan plan{.request = {.inheritance = options.inheritance,
                            .work_dir = options.work_dir,
                            .label = options.label,
                            .unbuffered = options.unbuffered,
                            .keep_job_shape = options.preserve_environment,
                            .terminal = options.pty ? window_size() : std::nullopt,
                            .prolog = options.task_prolog,
                            .epilog = options.task_epilog,
                            .container = options.container,
                            .mpi = mpi_for(created, options),
                            .mpi_secret = random_bits(),
                            .as_torch_workers = options.torch,
                            .cpu_binding = options.cpu_binding,
                            .gpu_binding = options.gpu_binding}};
  if (options.pty && !plan.request.terminal) warn("standard input is not a terminal, so --pty has no effect");
  MUSTER_TRY(plan_commands(created.step, options, plan));
  MUSTER_TRY(plan_streams(created, options.streams, plan));
  return plan;
}

}  // namespace muster::cli
