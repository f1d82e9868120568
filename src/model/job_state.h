#pragma once

#include <cstdint>
#include <string_view>

#include "base/result.h"

namespace muster {

// Muster never enters some of these, but scripts name them in filters.
enum class JobState : std::uint8_t {
  kPending,
  kRunning,
  kSuspended,
  kCompleting,  // Its outcome is known, and its processes are being ended.
  kCompleted,
  kFailed,
  kCancelled,
  kTimeout,
  kNodeFail,
  kRequeued,  // An earlier attempt, in the history.
  kDeadline,
  kOutOfMemory,
  kPreempted,
  kBootFail,
  kConfiguring,
  kResizing,
  kRevoked,
  kSpecialExit,
  kStopped,
  kSignaling,
  kStageOut,
  kRequeueHold,
  kRequeueFed,
  kReservationDeleted,
};

[[nodiscard]] constexpr bool has_ended(JobState state) { return state > JobState::kCompleting; }
[[nodiscard]] constexpr bool is_active(JobState state) {
  return state == JobState::kRunning || state == JobState::kSuspended;
}

[[nodiscard]] std::string_view name_of(JobState state);  // "PENDING"
[[nodiscard]] std::string_view code_of(JobState state);  // "PD"

// A name or a code, in any case.
[[nodiscard]] Result<JobState> parse_job_state(std::string_view text);

// Why a job waits, or why it ended.
enum class Reason : std::uint8_t {
  kNone,
  kResources,
  kPriority,
  kDependency,
  kDependencyNeverSatisfied,
  kHeldByUser,
  kHeldByAdmin,
  kBeginTime,
  kArrayTaskLimit,
  kHostsUnavailable,
  kPartitionDown,
  kBadConstraints,
  kNonZeroExitCode,
  kRaisedSignal,
  kTimeLimit,
  kNodeDown,
  kLaunchFailure,
  kDeadline,
  kStoreFull,
  kOutOfMemory,
  kDeviceFailure,
  kIdleDevices,
  kLimit,               // JobView::reason_word says which.
  kReservationToCome,   // Its own has not begun.
  kReservationDeleted,  // Or has ended.
  kHostsReserved,
  kMaintenance,
  kBeyondQuota,
  kPreempted,
  kBarred,  // The policy has changed, and no longer lets it run. Job::problem says why.
  kResized,
  kPilot,  // None that runs could take it. JobView::reason_word passes on the site's reason.
};

// Slurm's word: "JobHeldUser".
[[nodiscard]] std::string_view name_of(Reason reason);

}  // namespace muster
