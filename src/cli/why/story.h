#pragma once

#include <map>
#include <string>
#include <vector>

#include "cli/watch/job_report.h"
#include "model/policy_requests.h"

// What `muster why` says of one job.
namespace muster::cli {

struct Facts {
  Diagnosis diagnosis;
  bool unsubmitted{};
  std::vector<Step> steps;         // Of an ended job.
  Advice advice;                   // For one that ran out of time or memory.
  std::map<JobId, Job> rivals;     // Those that it was preempted for, if they are still known.
  Preemption preemption{};         // Of its partition.
  std::vector<JobId> look_alikes;  // Other waiting jobs that this one speaks for.
};

struct Proposal {
  std::string sentence;  // "2 hours instead of 2 days would start now"
  std::string action;    // The command that makes the change, or what to add to sbatch's.
};

struct Story {
  std::string answer;  // One sentence.
  Lines details;
  std::vector<Proposal> proposals;  // In the order of the diagnosis's suggestions.
  Lines earlier_attempts;
};

[[nodiscard]] Story story_of(const Facts& facts);
[[nodiscard]] Lines story_lines(const Story& story);

// The command that applies a suggestion. Empty if only sbatch's options can.
[[nodiscard]] std::string command_for(const Suggestion& suggestion, const Facts& facts);

}  // namespace muster::cli
