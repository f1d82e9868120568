#pragma once

#include <string>

#include "cluster/core.h"

// What notices say. Users' text in them is printable and of bounded length.
namespace muster::cluster {

enum class JobEvent : std::uint8_t {
  kBegan,
  kEnded,
  kFailed,
  kRequeued,
  kPreempted,
  kInvalidDependency,
  kTimeUsed,  // Job::percent_noticed of its limit.
  kTimeLimit,
};

// How the tasks of an array that has ended have fared.
struct ArrayOutcome {
  std::map<JobState, std::uint32_t> tasks;
  int lowest_code{};
  int highest_code{};
  int highest_signal{};
};

struct JobNews {
  const Job& job;
  JobEvent event{};
  bool of_whole_array{};
  ArrayOutcome outcome;  // With that, at its end.
};

[[nodiscard]] constexpr bool is_failure(JobState state) {
  return has_ended(state) && state != JobState::kCompleted && state != JobState::kCancelled &&
         state != JobState::kRequeued;
}

// "job 17_2 needs the room, and this job is beyond its owner's quota"
[[nodiscard]] std::string eviction_text(const Core& core, const Eviction& eviction);

// As Slurm words it, since people's mail filters look for that.
[[nodiscard]] std::string subject_of(const JobNews& news, TimePoint now);

// One sentence, for a webhook and for the start of a mail.
[[nodiscard]] std::string headline_of(const Core& core, const JobNews& news);
[[nodiscard]] std::string headline_of(const Core& core, const Petition& petition);

[[nodiscard]] std::string letter_of(const Core& core, const JobNews& news);
[[nodiscard]] std::string subject_of(const Core& core, const Petition& petition);

}  // namespace muster::cluster
