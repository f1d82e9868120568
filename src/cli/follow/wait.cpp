#include <array>

#include <fmt/core.h>

#include "base/limits.h"
#include "base/text.h"
#include "cli/admin/invocation.h"
#include "cli/commands.h"
#include "cli/follow/named_jobs.h"
#include "model/config_entry.h"

namespace muster::cli {
namespace {

constexpr std::string_view kWaitSummary =
    "Waits until the jobs have ended, through requeues and restarts of the controller. An array's id means every "
    "task.\n"
    "Exits with 0 if all completed, 1 if any did not, 124 at the timeout, and 2 if it could not wait.";

constexpr int kUnsuccessful = 1;
constexpr int kCannotWait = 2;
constexpr int kTimedOut = 124;  // As timeout(1).

struct WaitSettings {
  Milestone milestone = Milestone::kEnded;
  std::optional<TimePoint> deadline;
  bool quiet{};
  bool help{};
};

Result<> set_milestone(WaitSettings& settings, std::string_view value) {
  const bool started = equals_ignoring_case(value, "started");
  if (!started && !equals_ignoring_case(value, "ended"))
    return fail(Errc::kBadValue, fmt::format("--until cannot be {}", in_quotes(value)), "write started or ended");
  settings.milestone = started ? Milestone::kStarted : Milestone::kEnded;
  return {};
}

Result<> set_timeout(WaitSettings& settings, std::string_view value) {
  const auto seconds = parse_unsigned(value, Seconds{std::chrono::days{limits::kDays}}.count());
  const Result<Seconds> span = seconds ? Seconds{*seconds} : parse_span(value);
  if (!span) {
    return fail(Errc::kBadValue, fmt::format("--timeout cannot be {}", in_quotes(value)),
                "write seconds, or a span such as 90s, 5m, 2h or 1:30:00");
  }
  settings.deadline = current_time() + *span;
  return {};
}

constexpr auto kWaitOptions = std::to_array<Option<WaitSettings>>({
    {{"until", 0, "STATE", "ended, or started: then 0 means that all have started"}, set_milestone},
    {{"timeout", 't', "SPAN", "give up after so many seconds, or 5m, 2h...; 0 only looks"}, set_timeout},
    {{"quiet", 'q', "", "print nothing but errors"}, turn_on<&WaitSettings::quiet>},
    {kHelpFlag, turn_on<&WaitSettings::help>},
});

bool has_run(const Job& job) { return job.start_time || job.attempt > 0; }

// Waits for one job, array or set of tasks, and keeps the record that fared worst.
class JobWait {
 public:
  JobWait(JobWatch& watch, const WaitSettings& settings) : watch_(watch), settings_(settings) {}

  // False if the time runs out.
  [[nodiscard]] Result<bool> run(const NamedJob& named) {
    for (const JobView& view : named.records) {
      const Job& record = view.job;
      if (for_end() ? has_ended(record.state) : record.state != JobState::kPending) {
        take(record);
      } else if (for_end() && named.ref.tasks.empty()) {
        watch_.turn_to(named.ref.id, std::nullopt, std::nullopt);  // The controller answers for a whole array.
        worst_.reset();
        return await();
      } else {
        MUSTER_ASSIGN(const bool reached, await_each_task(record));
        if (!reached) return false;
      }
    }
    return true;
  }

  [[nodiscard]] bool succeeded() const { return is_success(*worst_); }

  // "12 COMPLETED 0:0", "12 FAILED 3:0 (12_7)" or "12 STARTED"
  [[nodiscard]] std::string verdict(const JobRef& ref) const {
    const std::string name = format_job_ref(ref);
    if (!for_end() && succeeded()) return name + " STARTED\n";
    const std::string culprit = succeeded() ? name : typed_id(*worst_);
    return fmt::format("{} {} {}:{}{}\n", name, name_of(worst_->settled_state()), worst_->exit.code,
                       worst_->exit.signal, culprit == name ? "" : fmt::format(" ({})", culprit));
  }

 private:
  [[nodiscard]] bool for_end() const { return settings_.milestone == Milestone::kEnded; }
  [[nodiscard]] bool is_success(const Job& job) const {
    return for_end() ? job.state == JobState::kCompleted : has_run(job);
  }

  void take(const Job& job) {
    const auto badness = [&](const Job& of) { return std::pair(!is_success(of), of.exit.shell_status()); };
    if (!worst_ || badness(job) > badness(*worst_)) worst_ = job;
  }

  [[nodiscard]] Result<bool> await() {
    MUSTER_ASSIGN(const std::optional<JobView> view, watch_.await(settings_.milestone, {.time = settings_.deadline}));
    if (view) take(view->job);
    return view.has_value();
  }

  [[nodiscard]] Result<bool> await_each_task(const Job& record) {
    const Attempts attempts = for_end() ? Attempts::kAll : Attempts::kThis;
    for (const std::uint32_t task : record.array ? record.array->tasks.indices() : std::vector<std::uint32_t>(1)) {
      turn_to(watch_, record.array ? only_task(record, task) : record, attempts);
      MUSTER_ASSIGN(const bool reached, await());
      if (!reached) return false;
    }
    return true;
  }

  JobWatch& watch_;
  const WaitSettings& settings_;
  std::optional<Job> worst_;
};

Result<int> wait_for(Arguments arguments) {
  WaitSettings settings;
  MUSTER_ASSIGN(const std::vector<std::string> words, apply_options(arguments, kWaitOptions, settings));
  if (settings.help) {
    print(format_help("muster wait [OPTION]... JOB...", kWaitSummary, flags_of(kWaitOptions)));
    return 0;
  }
  MUSTER_ASSIGN(const std::vector<JobRef> refs, parse_named_jobs(words));
  MUSTER_ASSIGN(NamedJobs found, find_named_jobs(refs));
  for (const NamedJob& named : found.jobs) {
    if (!settings.quiet) note_if_stuck(named.records.front());
  }
  int status = 0;
  for (const NamedJob& named : found.jobs) {
    JobWait wait(found.watch, settings);
    MUSTER_ASSIGN(const bool reached, wait.run(named));
    if (!reached) {
      const bool for_end = settings.milestone == Milestone::kEnded;
      if (!settings.quiet)
        note(fmt::format("timed out: job {} has not {}", format_job_ref(named.ref), for_end ? "ended" : "started"));
      return kTimedOut;
    }
    if (!wait.succeeded()) status = kUnsuccessful;
    if (!settings.quiet) print(wait.verdict(named.ref));
    flush_output();
  }
  return status;
}

}  // namespace

int wait_for_jobs(Arguments arguments) {
  const Result<int> status = wait_for(arguments);
  return status ? *status : report(status.error(), kCannotWait);
}

}  // namespace muster::cli
