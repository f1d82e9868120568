#include <array>
#include <map>

#include <fmt/format.h>

#include "base/limits.h"
#include "base/text.h"
#include "cli/admin/invocation.h"
#include "cli/commands.h"
#include "cli/submit/failure.h"
#include "cli/visit/session.h"
#include "launch/line_shaper.h"

namespace muster::cli {
namespace {

constexpr std::string_view kSattachSummary =
    "Shows the output of a running step of yours, from its last 16 KiB on each host, and passes input to it.\n"
    "Interrupting it leaves the step running.";

struct SattachSettings {
  std::optional<std::uint32_t> input_rank;
  std::optional<std::uint32_t> output_rank;
  std::optional<std::uint32_t> error_rank;
  bool label{};
  bool layout{};
  bool pty{};
  bool quiet{};
  bool verbose{};
  bool version{};
  bool help{};
};

template <auto Member>
Result<> set_filter(SattachSettings& settings, std::string_view value) {
  const auto rank = parse_unsigned(value, limits::kCount);
  if (!rank) return fail(Errc::kBadValue, in_quotes(value) + " is not a task's number", "they count from 0");
  settings.*Member = static_cast<std::uint32_t>(*rank);
  return {};
}

constexpr auto kSattachOptions = std::to_array<Option<SattachSettings>>({
    {{"input-filter", 0, "TASK", "pass input only to this task"}, set_filter<&SattachSettings::input_rank>},
    {{"output-filter", 0, "TASK", "show only this task's standard output"}, set_filter<&SattachSettings::output_rank>},
    {{"error-filter", 0, "TASK", "show only this task's standard error"}, set_filter<&SattachSettings::error_rank>},
    {{"label", 'l', "", "put the task's number before each line"}, turn_on<&SattachSettings::label>},
    {{"layout", 0, "", "only show which tasks run on which host"}, turn_on<&SattachSettings::layout>},
    {{"pty", 0, "", "share the terminal of a step that was started with --pty"}, turn_on<&SattachSettings::pty>},
    {{"quiet", 'Q', "", "print no notes"}, turn_on<&SattachSettings::quiet>},
    {{"verbose", 'v', "", "say what is being attached to"}, turn_on<&SattachSettings::verbose>},
    {{"version", 'V', "", "show the version"}, turn_on<&SattachSettings::version>},
    {{"usage", 'u', "", ""}, turn_on<&SattachSettings::help>},
    {kHelpFlag, turn_on<&SattachSettings::help>},
});

void print_step_layout(const Step& step) {
  print(fmt::format("Job step layout:\n\t{} tasks, {} nodes ({})\n\n", totals_of(step.allocation).tasks,
                    step.allocation.size(), hostlist_of(step.allocation)));
  for (std::size_t node = 0; const std::vector<std::uint32_t>& ranks : assign_ranks(step)) {
    print(fmt::format("\tNode {} ({}), {} task(s): {}\n", node, step.allocation[node].host, ranks.size(),
                      fmt::join(ranks, " ")));
    ++node;
  }
}

// Filters the tasks' streams, and mixes them in whole lines.
class StreamMixer {
 public:
  StreamMixer(const SattachSettings& settings, std::uint32_t tasks) : settings_(settings), tasks_(tasks) {}

  void operator()(const wire::Output& output, OutputQueue& queue) {
    const int stream = output.is_error ? STDERR_FILENO : STDOUT_FILENO;
    if (output.bytes.empty()) {
      for (auto& [source, shaper] : shapers_) queue.push(source.second, shaper.finish());
    } else if (!output.rank) {
      queue.push(stream, output.bytes);
    } else if ((output.is_error ? settings_.error_rank : settings_.output_rank).value_or(*output.rank) == output.rank) {
      const std::string label = settings_.label ? launch::task_label(*output.rank, tasks_) : "";
      const bool whole_lines = !settings_.pty && (tasks_ > 1 || settings_.label);
      queue.push(stream,
                 shapers_.try_emplace({*output.rank, stream}, label, whole_lines).first->second.feed(output.bytes));
    }
  }

 private:
  const SattachSettings& settings_;
  std::uint32_t tasks_;
  std::map<std::pair<std::uint32_t, int>, launch::LineShaper> shapers_;
};

Result<> check_sattach_use(const SattachSettings& settings, Arguments words) {
  const Result<JobRef> ref = words.size() == 1 ? parse_job_ref(words.front()) : JobRef{};
  if (!ref || !ref->step)
    return fail(Errc::kBadValue, "Failed to parse job step id from command line",
                "name one step, as in 12.0; `squeue --steps` lists them");
  if (settings.pty && (settings.input_rank || settings.output_rank || settings.error_rank))
    return fail(Errc::kBadValue, "don't specify both --pty and I/O filtering", "leave one of them out");
  if (settings.quiet && settings.verbose)
    return fail(Errc::kBadValue, "don't specify both --verbose (-v) and --quiet (-Q)", "leave one of them out");
  return {};
}

Result<int> run_sattach(Arguments arguments) {
  SattachSettings settings;
  MUSTER_ASSIGN(const std::vector<std::string> words, apply_options(arguments, kSattachOptions, settings));
  if (settings.help) print(format_help("sattach [OPTION]... JOB.STEP", kSattachSummary, flags_of(kSattachOptions)));
  if (settings.version) print_version();
  if (settings.help || settings.version) return 0;
  MUSTER_TRY(check_sattach_use(settings, words));
  MUSTER_ASSIGN(const Entrance entrance, ask_to_enter({.job = words.front(), .kind = VisitKind::kOnlooker}));
  const Step& step = *entrance.step;
  if (settings.layout) {
    print_step_layout(step);
    return 0;
  }
  const std::uint32_t tasks = totals_of(step.allocation).tasks;
  if (const auto highest = std::max({settings.input_rank, settings.output_rank, settings.error_rank}); highest >= tasks)
    return fail(Errc::kBadValue, fmt::format("the step has no task {}", *highest),
                fmt::format("its last is {}", tasks - 1));
  if (settings.verbose)
    note(fmt::format("attaching to StepId={}.{} on {}", entrance.job.id, step.id, hostlist_of(step.allocation)));
  const VisitPlan plan{.request = {.kind = VisitKind::kOnlooker, .step = step.id, .input_rank = settings.input_rank},
                       .raw = settings.pty,
                       .shape = StreamMixer(settings, tasks)};
  MUSTER_ASSIGN(const ExitStatus exit, run_visit(entrance, plan));
  return exit.shell_status();
}

}  // namespace

int sattach(Arguments arguments) {
  const Result<int> status = run_sattach(arguments);
  return status ? *status : report(status.error(), status_from_variable("SLURM_EXIT_ERROR", 1));
}

}  // namespace muster::cli
