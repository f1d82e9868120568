#include "cli/why/story.h"

#include <algorithm>
#include <csignal>
#include <iterator>

#include <fmt/core.h>

#include "base/in_words.h"
#include "base/text.h"
#include "cli/follow/named_jobs.h"
#include "cli/why/endings.h"
#include "cli/why/phrases.h"
#include "model/elastic.h"

namespace muster::cli {
namespace {

std::string subject_of(const Facts& facts) {
  const Job& job = facts.diagnosis.job;
  if (facts.unsubmitted) return job.array ? "The first task of this array" : "This job";
  return fmt::format("Job {} ({})", typed_id(job), job.spec->name);
}

// "now", or "at 14:30 today (in 2 hours)"
std::string start_phrase(TimePoint start, TimePoint now) {
  return start <= now ? "now" : "at " + moment_phrase(start, now);
}

std::string place_of(const StartEstimate& estimate, const Job& job) {
  if (estimate.allocation.empty()) return {};
  const bool had_choice = job.spec->resources->partitions.size() > 1;
  return " on " + hostlist_of(estimate.allocation) + (had_choice ? " in the partition " + estimate.partition : "");
}

std::string forecast_of(const Diagnosis& diagnosis) {
  const Job& job = diagnosis.job;
  if (!diagnosis.estimate || !diagnosis.estimate->time) {
    const std::optional<TimePoint> last = job.last_chance();
    return last ? fmt::format("It may miss its --deadline: it is given up if it has not started by {}.",
                              moment_phrase(*last, diagnosis.time))
                : "No start time can be given for it yet.";
  }
  const TimePoint time = *diagnosis.estimate->time;
  const std::string start = fmt::format("{} should start{}", job.task_count() > 1 ? "The first of these tasks" : "It",
                                        place_of(*diagnosis.estimate, job));
  if (time <= diagnosis.time) return start + " at any moment.";
  const std::string when = moment_phrase(time, diagnosis.time);
  const bool is_promised = job.booking && job.booking->firm && job.spec->nice <= 0;
  if (is_promised && std::chrono::abs(job.booking->time - time) < std::chrono::minutes{1})
    return fmt::format("{} by {}. That time is booked for it.", start, when);
  return fmt::format("{} at {}, if jobs use all their time and no new one goes ahead of it.", start, when);
}

Proposal proposal_of(const Suggestion& suggestion, const Facts& facts) {
  const Diagnosis& diagnosis = facts.diagnosis;
  // "2 hours instead of 2 days would start now", but "leaving out --nodelist would start it now".
  const bool is_deed = cut(suggestion.change, ' ').first.ends_with("ing");
  Proposal proposal{.sentence = fmt::format("{} would start {}{}", suggestion.change, is_deed ? "it " : "",
                                            start_phrase(suggestion.start, diagnosis.time)),
                    .action = command_for(suggestion, facts)};
  if (proposal.action.empty() && !suggestion.options.empty())
    proposal.action = (facts.unsubmitted ? "submit it with " : "submit it anew with ") + suggestion.options;
  return proposal;
}

// For when the scheduler has no change to offer.
std::string next_step(const Diagnosis& diagnosis) {
  const Job& job = diagnosis.job;
  if (!diagnosis.suggestions.empty()) return {};
  if (job.hold == Hold::kByAdmin) return "Only an admin can release it.";
  if (!job.eligible_time && !diagnosis.blockers.empty())
    return fmt::format("`muster why {}` says how that job stands.", diagnosis.blockers.front());
  const bool has_looked = diagnosis.estimate && diagnosis.warnings.empty();
  if (!has_looked || !job.eligible_time || diagnosis.estimate->time < diagnosis.time + std::chrono::minutes{5})
    return {};
  return "No smaller or different request that was tried would start sooner.";
}

void tell_waiting(Story& story, const Facts& facts) {
  const Diagnosis& diagnosis = facts.diagnosis;
  if (facts.unsubmitted && diagnosis.cause.empty()) {
    story.answer = fmt::format("{} would start now{}.", subject_of(facts),
                               diagnosis.estimate ? place_of(*diagnosis.estimate, diagnosis.job) : "");
    return;
  }
  story.answer = fmt::format("{} {} because {}.", subject_of(facts), facts.unsubmitted ? "would wait" : "is waiting",
                             diagnosis.cause);
  story.details.push_back(forecast_of(diagnosis));
  if (std::string next = next_step(diagnosis); !next.empty()) story.details.push_back(std::move(next));
  for (const Suggestion& suggestion : diagnosis.suggestions) story.proposals.push_back(proposal_of(suggestion, facts));
  if (facts.look_alikes.empty()) return;
  std::vector<std::string> ids;
  ids.reserve(facts.look_alikes.size());
  for (const JobId id : facts.look_alikes) ids.push_back(fmt::format("{}", id));
  story.details.push_back(
      fmt::format("Waiting with the same request: {} {}.", ids.size() == 1 ? "job" : "jobs", some_of(ids)));
}

void tell_preempted(Story& story, const Facts& facts) {
  const Job& job = facts.diagnosis.job;
  const TimePoint now = facts.diagnosis.time;
  story.answer = fmt::format("{} is being preempted {}.", subject_of(facts), eviction_phrase(*job.eviction, facts));
  const bool has_time = job.eviction->deadline > now;
  const int signal = is_active(job.state) && job.spec->warning ? job.spec->warning->signal : SIGTERM;
  story.details.push_back(has_time ? fmt::format("It was sent {}, and has until {} to save its work and exit.",
                                                 signal_phrase(signal), moment_phrase(job.eviction->deadline, now))
                                   : "Its time to save its work is over, and its processes are being ended.");
  const bool returns = is_active(job.state) ? job.spec->kind == JobKind::kBatch && job.spec->requeue &&
                                                  facts.preemption != Preemption::kCancel
                                            : job.outcome == JobState::kRequeued;
  story.details.emplace_back(returns ? "Then it goes back into the queue, to run again." : "It will not run again.");
}

void tell_resizing(Story& story, const Facts& facts) {
  const Resize& resize = *facts.diagnosis.job.elastic->resize;
  story.answer = fmt::format("{} is being resized, {}.", subject_of(facts), purpose_of(resize));
  story.details.push_back(fmt::format("It has until {} to save its work and exit. Then its script runs again.",
                                      moment_phrase(resize.deadline, facts.diagnosis.time)));
}

std::string size_phrase(const Job& job) {
  const std::optional<std::uint32_t> chosen = job.elastic->chosen_gpus;
  return fmt::format("It is elastic, and has {} of its {} GPUs{}.", totals_of(job.allocation).gpus,
                     format_elastic_range(job.spec->resources),
                     chosen ? fmt::format("; `muster resize` has set {} as the most", *chosen) : "");
}

void tell_running(Story& story, const Facts& facts) {
  const Job& job = facts.diagnosis.job;
  const TimePoint now = facts.diagnosis.time;
  const std::string hosts = hostlist_of(job.allocation);
  if (job.state == JobState::kSuspended) {
    story.answer = fmt::format("{} was suspended on {} at {}.", subject_of(facts), hosts,
                               moment_phrase(job.suspended_since.value_or(now), now));
    story.details.push_back(fmt::format("An admin can let it go on with `scontrol resume {}`.", typed_id(job)));
    return;
  }
  const std::optional<TimePoint> limit = job.limit_time();
  story.answer = fmt::format("{} is running on {}, {}.", subject_of(facts), hosts,
                             limit ? "until " + moment_phrase(*limit, now) + " at the latest" : "with no time limit");
  story.details.push_back(fmt::format("It started at {}.", moment_phrase(*job.start_time, now)));
  if (job.spec->resources->elasticity) story.details.push_back(size_phrase(job));
  if (!facts.diagnosis.cause.empty())
    story.details.push_back(fmt::format("It can be preempted, because {}.", facts.diagnosis.cause));
  if (!job.problem.empty()) story.details.push_back("Note: " + job.problem.str());
}

bool has_run(const Job& job) { return job.start_time && job.end_reason != Reason::kLaunchFailure; }

std::string run_phrase(const Job& job, TimePoint now) {
  return fmt::format("ran for {} on {}", in_words(job.elapsed(now)), hostlist_of(job.allocation));
}

void tell_ended(Story& story, const Facts& facts) {
  const Job& job = facts.diagnosis.job;
  const TimePoint now = facts.diagnosis.time;
  story.answer = fmt::format("{} {}.", subject_of(facts), ending_phrase(job, facts));
  const std::string end = moment_phrase(job.end_time.value_or(now), now);
  story.details.push_back(has_run(job) ? fmt::format("It {}, until {}.", run_phrase(job, now), end)
                                       : fmt::format("That was at {}.", end));
  if (job.state == JobState::kCompleting) {
    story.details.push_back(fmt::format("Its processes are still being ended{}.",
                                        job.outcome == JobState::kRequeued ? ", and then it will run again" : ""));
  }
  if (job.settled_state() != JobState::kRequeued)
    std::ranges::move(remedies_for(facts), std::back_inserter(story.details));
}

std::string attempt_line(const Job& attempt, const Facts& facts) {
  const TimePoint now = facts.diagnosis.time;
  return fmt::format("Attempt {} {}{}, at {}.", attempt.attempt + 1,
                     has_run(attempt) ? run_phrase(attempt, now) + " and " : "", ending_phrase(attempt, facts),
                     clock_phrase(attempt.end_time.value_or(now), now));
}

}  // namespace

std::string command_for(const Suggestion& suggestion, const Facts& facts) {
  const Job& job = facts.diagnosis.job;
  // The command that releases a job names it, and a script has no id yet.
  if (facts.unsubmitted) return job.hold == Hold::kNone ? suggestion.command : "";
  if (suggestion.edits.empty()) return suggestion.command;
  std::string command = "scontrol update JobId=" + shell_word(typed_id(job));
  for (const JobEdit& edit : suggestion.edits)
    command += fmt::format(" {}={}", edit.key, edit.value.empty() ? "" : shell_word(edit.value));
  return command;
}

Story story_of(const Facts& facts) {
  const Job& job = facts.diagnosis.job;
  const bool is_leaving =
      is_active(job.state) || (job.state == JobState::kCompleting && job.end_reason == Reason::kPreempted);
  Story story;
  if (facts.unsubmitted || job.state == JobState::kPending) {
    tell_waiting(story, facts);
  } else if (job.eviction && is_leaving) {
    tell_preempted(story, facts);
  } else if (job.elastic->resize && (is_active(job.state) || job.end_reason == Reason::kResized)) {
    tell_resizing(story, facts);
  } else if (is_active(job.state)) {
    tell_running(story, facts);
  } else {
    tell_ended(story, facts);
  }
  for (const Job& attempt : facts.diagnosis.earlier_attempts)
    story.earlier_attempts.push_back(attempt_line(attempt, facts));
  return story;
}

Lines story_lines(const Story& story) {
  Lines lines{story.answer};
  lines.insert(lines.end(), story.details.begin(), story.details.end());
  if (!story.proposals.empty()) lines.insert(lines.end(), {"", "To start sooner:"});
  for (const Proposal& proposal : story.proposals) {
    lines.push_back("  " + proposal.sentence);
    if (!proposal.action.empty()) lines.push_back("    " + proposal.action);
  }
  if (!story.earlier_attempts.empty()) lines.insert(lines.end(), {"", "Earlier:"});
  for (const std::string& attempt : story.earlier_attempts) lines.push_back("  " + attempt);
  std::ranges::transform(lines, lines.begin(), printable);
  return lines;
}

}  // namespace muster::cli
