#include "cli/why/endings.h"

#include <algorithm>
#include <csignal>

#include <fmt/core.h>

#include "base/in_words.h"
#include "base/system.h"
#include "base/text.h"
#include "cli/follow/named_jobs.h"
#include "cli/watch/figures.h"
#include "cli/why/phrases.h"
#include "model/elastic.h"
#include "model/file_pattern.h"

namespace muster::cli {
namespace {

constexpr std::string_view kCheckpointing =
    "If it can save checkpoints, --signal=B:USR1@300 warns it in time, and --requeue-on-timeout runs it again.";

bool is_batch(const Job& job) { return job.spec->kind == JobKind::kBatch; }

std::string exit_phrase(ExitStatus exit) {
  if (exit == kOutOfMemoryExit) return "ran out of memory";
  if (exit.signal != 0) return "was killed by " + signal_phrase(exit.signal);
  return fmt::format("exited with code {}", exit.code);
}

// A shell passes on a program's death by a signal as 128 more than its number.
int signal_behind(ExitStatus exit) {
  return exit.code > 128 && exit.code <= 128 + SIGSYS ? exit.code - 128 : exit.signal;
}

bool had_less_time(const Job& job) { return job.spec->time_limit > job.time_limit && !job.elastic->time_left; }

std::string timeout_phrase(const Job& job) {
  const std::string limit = in_words(job.time_limit);
  if (had_less_time(job)) {
    return fmt::format("was stopped after the {} that it was given in place of {}", limit,
                       *job.spec->time_limit == kUnlimited ? "no limit" : in_words(*job.spec->time_limit));
  }
  return job.elastic->time_left ? "was stopped at its time limit, which counts all its sizes together"
                                : "was stopped at its time limit of " + limit;
}

std::string memory_phrase(const Job& job) {
  if (job.allocation.empty()) return "ran out of memory";
  const Mebibytes had = std::ranges::max(job.allocation, {}, &HostShare::memory).memory;
  return fmt::format("ran out of memory: it needed more than the {} that it had{}", memory_figure(had),
                     job.allocation.size() > 1 ? " on a host" : "");
}

std::string cancellation_phrase(const Job& job) {
  const std::string_view when = job.start_time ? "" : ", before it started";
  if (!job.cancelled_by) return fmt::format("was cancelled{}", when);
  const std::string& name = user_name(*job.cancelled_by);
  if (job.cancelled_by != job.uid) return fmt::format("was cancelled by {}, an admin{}", name, when);
  return fmt::format("was cancelled by its owner, {}{}{}", name, when,
                     job.spec->kind == JobKind::kInteractive ? ", or lost the srun or salloc that asked for it" : "");
}

std::string with_problem(std::string_view phrase, const Job& job) {
  return job.problem.empty() ? std::string(phrase) : fmt::format("{}: {}", phrase, job.problem.str());
}

void add_output(Lines& lines, const Job& job) {
  if (!is_batch(job) || !job.start_time) return;
  const std::string path = batch_stream_paths(job, user_name(job.uid)).error;
  lines.push_back(path == "/dev/null" ? "Its error messages were thrown away; keep them with --error=FILE."
                                      : "Its error messages are in " + path);
}

void add_failed_step(Lines& lines, const Facts& facts) {
  const Job& job = facts.diagnosis.job;
  const auto has_failed = [](const Step& step) {
    return step.id != StepId::kBatch && (step.state == JobState::kFailed || step.state == JobState::kOutOfMemory);
  };
  const auto step = std::ranges::find_if(facts.steps, has_failed);
  if (step == facts.steps.end() || (!is_batch(job) && facts.steps.size() == 1)) return;
  const std::string what =
      fmt::format("step {}.{} ({}) {}", typed_id(job), step_name(step->id), step->spec.name,
                  exit_phrase(step->state == JobState::kOutOfMemory ? kOutOfMemoryExit : step->exit));
  if (job.state != JobState::kCompleted) {
    lines.push_back(fmt::format("Its {}.", what));
    return;
  }
  lines.push_back(
      fmt::format("But its {}.{}", what, is_batch(job) ? " With `set -e` the script would stop there." : ""));
  add_output(lines, job);
}

void add_meaning_of_exit(Lines& lines, const Job& job) {
  const int signal = signal_behind(job.exit);
  if (job.exit.code == 127) {
    lines.emplace_back("Code 127 means that a command was not found: check its name, and PATH.");
    lines.emplace_back("If it is a script, it may have been saved with Windows line ends.");
  }
  if (job.exit.code == 126) lines.emplace_back("Code 126 means that a file could not be run: try `chmod +x` on it.");
  if (job.exit.code != 0 && signal != 0) {
    lines.push_back(
        fmt::format("A shell gives code {} when a program is killed by {}.", job.exit.code, signal_phrase(signal)));
  }
  if (signal == SIGKILL) {
    lines.push_back(fmt::format("If nobody sent that, memory may have run out: `muster report {}` shows what it used.",
                                typed_id(job)));
  }
  if (signal == SIGILL) lines.emplace_back("The program may have been built for another kind of CPU than that host's.");
  if (job.warned && signal == job.spec->warning->signal)
    lines.emplace_back("That is the warning that it asked for with --signal. Handle it, as with `trap`, to go on.");
}

void add_advice(Lines& lines, const Advice& advice) {
  if (!advice.flags.empty()) lines.push_back(fmt::format("Submit it again with {}.", join(advice.flags, " ")));
  lines.insert(lines.end(), advice.notes.begin(), advice.notes.end());
}

void add_timeout_remedies(Lines& lines, const Facts& facts) {
  const Job& job = facts.diagnosis.job;
  const JobSpec& spec = *job.spec;
  if (!had_less_time(job)) {
    add_advice(lines, facts.advice);
  } else if (spec.time_min) {
    lines.emplace_back("Its --time-min let it start with less time than it asked for. Raise that, or leave it out.");
  } else {
    lines.push_back(spec.in_reservation ? fmt::format("It had to end with the reservation {}.", spec.reservation())
                                        : "It had to end by its --deadline.");
  }
  if (spec.timeout_requeues > 0 && job.timeouts >= spec.timeout_requeues) {
    lines.push_back(fmt::format("It had been continued {}, which is all that its --requeue-on-timeout allows.",
                                counted(job.timeouts, "time")));
  } else if (is_batch(job) && spec.timeout_requeues == 0) {
    lines.emplace_back(kCheckpointing);
  }
}

std::string why_not_requeued(const Job& job) {
  if (!is_batch(job)) return "Only jobs of sbatch are run again by themselves.";
  if (!job.spec->requeue) return "It was not run again, because of --no-requeue.";
  if (job.end_reason == Reason::kPreempted)
    return fmt::format("The partition {} cancels preempted jobs. Submit it again.", job.partition);
  return fmt::format("It had been run again {} already. Submit it anew.", counted(job.losses, "time"));
}

std::string way_around(EvictionCause cause) {
  switch (cause) {
    case EvictionCause::kBeyondQuota: return "`muster quota` shows the quota, and how to ask for more.";
    case EvictionCause::kPreemptibleQos: return "Another --qos would not give way like this.";
    case EvictionCause::kHigherTier: break;
  }
  return "`sinfo -o '%P %p %M %N'` shows which partitions outrank which, and where.";
}

void add_failed_dependencies(Lines& lines, const Job& job) {
  const auto failed = std::ranges::find(job.dependencies.conditions, Verdict::kFailed, &Condition::verdict);
  if (failed == job.dependencies.conditions.end()) return;
  lines.push_back(fmt::format("`muster why {}` says what became of that job.", failed->job));
}

}  // namespace

std::string eviction_phrase(const Eviction& eviction, const Facts& facts) {
  const auto found = facts.rivals.find(eviction.for_job);
  const Job* rival = found == facts.rivals.end() ? nullptr : &found->second;
  const std::string whom = rival == nullptr ? fmt::format("job {}", eviction.for_job)
                                            : fmt::format("job {} of {}", display_id(*rival), user_name(rival->uid));
  switch (eviction.cause) {
    case EvictionCause::kBeyondQuota: return fmt::format("for {}, because it ran beyond its owner's quota", whom);
    case EvictionCause::kPreemptibleQos: return fmt::format("for {}, because its QOS is preemptible", whom);
    case EvictionCause::kHigherTier: break;
  }
  return fmt::format("for {}, whose partition has first call on those hosts", whom);
}

std::string ending_phrase(const Job& attempt, const Facts& facts) {
  const JobSpec& spec = *attempt.spec;
  switch (attempt.end_reason) {
    case Reason::kNonZeroExitCode:
    case Reason::kRaisedSignal:
      return fmt::format("failed because its {} {}", is_batch(attempt) ? "script" : "command",
                         exit_phrase(attempt.exit));
    case Reason::kTimeLimit: return timeout_phrase(attempt);
    case Reason::kOutOfMemory: return memory_phrase(attempt);
    case Reason::kLaunchFailure: return with_problem("could not be started", attempt);
    case Reason::kDeviceFailure: return with_problem("was stopped because a device failed", attempt);
    case Reason::kIdleDevices: return with_problem("was stopped", attempt);
    case Reason::kNodeDown:
      return with_problem(
          fmt::format("was stopped because {} {} failed or was taken down",
                      attempt.allocation.size() > 1 ? "one of its hosts" : "its host", hostlist_of(attempt.allocation)),
          attempt);
    case Reason::kPreempted:
      return attempt.eviction ? "was preempted " + eviction_phrase(*attempt.eviction, facts) : "was preempted";
    case Reason::kResized:
      return fmt::format("was stopped on {} {}", counted(totals_of(attempt.allocation).gpus, "GPU"),
                         purpose_of(attempt.elastic->resize ? *attempt.elastic->resize : Resize{}));
    case Reason::kDependency:
      return fmt::format("was cancelled because its dependency {} can never be met",
                         format_dependencies(attempt.dependencies));
    case Reason::kDeadline:
      return fmt::format("never started, because it could no longer finish by its deadline of {}",
                         clock_phrase(spec.deadline.value_or(facts.diagnosis.time), facts.diagnosis.time));
    default: break;
  }
  switch (attempt.settled_state()) {
    case JobState::kCompleted: return "completed with exit code 0";
    case JobState::kCancelled: return cancellation_phrase(attempt);
    case JobState::kRequeued: return "was stopped with `scontrol requeue`";
    default: return with_problem(fmt::format("ended as {}", name_of(attempt.settled_state())), attempt);
  }
}

Lines remedies_for(const Facts& facts) {
  const Job& job = facts.diagnosis.job;
  Lines lines;
  add_failed_step(lines, facts);
  switch (job.end_reason) {
    case Reason::kNonZeroExitCode:
    case Reason::kRaisedSignal:
      add_meaning_of_exit(lines, job);
      add_output(lines, job);
      break;
    case Reason::kTimeLimit: add_timeout_remedies(lines, facts); break;
    case Reason::kOutOfMemory: add_advice(lines, facts.advice); break;
    case Reason::kLaunchFailure:
      lines.emplace_back(
          "Its folder, its output's folder and its interpreter must be there on that host, for its owner.");
      break;
    case Reason::kNodeDown:
    case Reason::kDeviceFailure: lines.push_back(why_not_requeued(job)); break;
    case Reason::kIdleDevices:
      lines.emplace_back("Check that the program finds its GPUs, or do the work that needs none in a job of its own.");
      break;
    case Reason::kPreempted:
      lines.push_back(why_not_requeued(job));
      if (job.eviction) lines.push_back(way_around(job.eviction->cause));
      break;
    case Reason::kDependency: add_failed_dependencies(lines, job); break;
    case Reason::kDeadline:
      lines.emplace_back("Submit it again with a later --deadline, a shorter --time, or a --time-min.");
      break;
    default: break;
  }
  return lines;
}

}  // namespace muster::cli
