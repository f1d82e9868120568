#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "base/text.h"
#include "cli/admin/invocation.h"
#include "cli/commands.h"
#include "cli/follow/job_output.h"
#include "cli/follow/named_jobs.h"

namespace muster::cli {
namespace {

constexpr std::string_view kLogsSummary =
    "Prints a batch job's output file, and its error file on standard error. An array's tasks come one after the\n"
    "other; 12_3 names one. The files must be within reach of this host.";

struct LogSettings {
  bool follow{};
  bool only_output{};
  bool only_error{};
  std::optional<std::uint64_t> last_lines;
  bool quiet{};
  bool help{};
};

Result<> set_last_lines(LogSettings& settings, std::string_view value) {
  settings.last_lines = parse_unsigned(value);
  if (settings.last_lines) return {};
  return fail(Errc::kBadValue, fmt::format("--lines cannot be {}", in_quotes(value)),
              "write a number, as in --lines=20");
}

constexpr auto kLogOptions = std::to_array<Option<LogSettings>>({
    {{"follow", 'f', "", "wait for the job to start, and print what it writes until it has ended"},
     turn_on<&LogSettings::follow>},
    {{"lines", 'n', "COUNT", "of what is there already, print only the last lines"}, set_last_lines},
    {{"stdout", 'o', "", "print only the output file"}, turn_on<&LogSettings::only_output>},
    {{"stderr", 'e', "", "print only the error file, on standard output"}, turn_on<&LogSettings::only_error>},
    {{"quiet", 'q', "", "leave out notes, and the headings of an array's tasks"}, turn_on<&LogSettings::quiet>},
    {kHelpFlag, turn_on<&LogSettings::help>},
});

// A job, or a task of an array.
struct Source {
  const Job* record;
  std::uint32_t task;

  [[nodiscard]] Job job() const { return record->array ? only_task(*record, task) : *record; }
};

// Of an array, tasks that have no output to show or to wait for are left out, unless that leaves none.
std::vector<Source> sources_of(const NamedJob& named, bool follow) {
  const Job& first = named.records.front().job;
  std::vector<Source> sources;
  for (const JobView& view : named.records) {
    const Job& record = view.job;
    if (!record.array || !(record.start_time || record.attempt > 0 || (follow && !has_ended(record.state)))) continue;
    for (const std::uint32_t task : record.array->tasks.indices()) sources.push_back({&record, task});
  }
  std::ranges::sort(sources, {}, &Source::task);
  if (sources.empty()) sources.push_back({&first, first.array ? first.array->tasks.front() : 0});
  return sources;
}

Result<int> print_logs(const JobRef& ref, const LogSettings& settings) {
  MUSTER_ASSIGN(NamedJobs found, find_named_jobs({&ref, 1}));
  const NamedJob& named = found.jobs.front();
  if (named.records.front().job.spec->kind != JobKind::kBatch) {
    return fail(Errc::kWrongState, fmt::format("job {} is not a batch job, so its output is in no file", ref.id),
                "it goes to the terminal of its srun or salloc");
  }
  if (settings.follow && !settings.quiet) note_if_stuck(named.records.front());
  const OutputChoice choice{.output = settings.only_output || !settings.only_error,
                            .error = settings.only_error || !settings.only_output,
                            .last_lines = settings.last_lines,
                            .quiet = settings.quiet};
  const bool headed = !settings.quiet && (named.records.size() > 1 || named.records.front().job.task_count() > 1);
  int status = 0;
  for (const Source& source : sources_of(named, settings.follow)) {
    const Job job = source.job();
    if (headed) print(fmt::format("==> {} <==\n", typed_id(job)));
    JobOutput output(job, choice);
    const Result<> shown = settings.follow ? output.follow(found.watch) : output.show();
    if (!shown && shown.error().code == Errc::kSystem) return std::unexpected(shown.error());
    if (!shown) status = report(shown.error());
  }
  return status;
}

}  // namespace

int logs(Arguments arguments) {
  LogSettings settings;
  const Result<std::vector<std::string>> words = apply_options(arguments, kLogOptions, settings);
  if (!words) return report(words.error(), 2);
  if (settings.help) {
    print(format_help("muster logs [OPTION]... JOB", kLogsSummary, flags_of(kLogOptions)));
    return 0;
  }
  const Result<std::vector<JobRef>> refs = parse_named_jobs(*words);
  if (!refs) return report(refs.error(), 2);
  if (refs->size() > 1) return report({.cause = "several jobs are named", .remedy = "name one job or array"}, 2);
  const Result<int> status = print_logs(refs->front(), settings);
  return status ? *status : report(status.error());
}

}  // namespace muster::cli
