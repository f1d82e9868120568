#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <utility>

// What the simulation checks, what it makes go wrong, and the bugs that show that its checks work.
namespace muster::faults {

enum class Promise : std::uint8_t {
  kStored,
  kIdsOnce,
  kOneJob,
  kCommitFirst,
  kLaunchedOnce,
  kExitCodes,
  kLossNoticed,
  kPatience,
  kStaleFirst,
  kOwnerAwaited,
  kDeposed,
  kRoom,
  kPrivate,
  kRights,
  kText,
  kRefusals,
  kResumes,
};

inline constexpr auto kPromiseNames = std::to_array<std::string_view>({
    "acknowledged means stored",
    "no id is given out twice",
    "a repeated submission makes one job",
    "orders wait for their commit",
    "an attempt is launched once",
    "exit codes arrive",
    "a lost host is noticed in seconds and gets no new work",
    "a host's jobs are given up only after the wait",
    "a host's stale attempts are killed first",
    "an salloc keeps its job through a lost connection",
    "a deposed leader neither commits nor is obeyed",
    "nothing is oversubscribed",
    "jobs are private",
    "a user cannot pass for an admin or an agent",
    "text stays text",
    "a bad request is refused, with its cause and remedy",
    "work resumes when faults stop",
});

// Each is counted when it takes effect, not when it is planned.
enum class Event : std::uint8_t {
  kControllerCrash,
  kCrashBeforeCommit,
  kCrashAfterCommit,
  kControllerFreeze,
  kFailover,
  kDeposedCommit,
  kStoreAway,
  kFailedCommit,
  kDoubtfulCommit,
  kAgentCrash,
  kCrashInLaunch,
  kAgentFreeze,
  kFailedCall,
  kSupervisorDeath,
  kReboot,
  kLostRecord,
  kDelay,
  kDuplicate,
  kCut,
  kShortPartition,
  kLongPartition,
  kRetry,
  kRepeatAnswered,
  kGivenUp,
  kStaleKilled,
  kOwnerDeath,
  kIntrusion,
  kImposture,
  kBadRequest,
  kListing,
  kLaunch,
  kArrayTask,
  kDependent,
  kMultiHost,
  kWithGpus,
  kAllocation,
  kStep,
  kCancel,
  kRequeue,
  kTimeLimit,
  kPreemption,
  kResize,
};

inline constexpr auto kEventNames = std::to_array<std::string_view>({
    "controller crashes",
    "crashes just before a commit",
    "crashes just after a commit",
    "controller freezes",
    "changes of leader",
    "commits refused for their epoch",
    "calls to a store that was away",
    "failed commits",
    "commits with an unknown outcome",
    "agent crashes",
    "crashes in the middle of a launch",
    "agent freezes",
    "failed system calls",
    "supervisor deaths",
    "reboots",
    "records lost or set back by a reboot",
    "delayed messages",
    "duplicated messages",
    "cut connections",
    "partitions shorter than host_lost_wait",
    "partitions longer than host_lost_wait",
    "requests sent again",
    "submissions known again by their key",
    "attempts given up with their host",
    "stale attempts killed",
    "deaths of an salloc",
    "requests about another user's job",
    "requests of an admin or agent from a user",
    "bad submissions",
    "listings held against the store",
    "attempts launched",
    "array tasks",
    "jobs with a dependency",
    "jobs on several hosts",
    "jobs with GPUs",
    "allocations by salloc",
    "steps",
    "cancellations",
    "requeues",
    "time limits reached",
    "preemptions",
    "resizes",
});

// The daemons have no switch for these. Each is planted in the simulated part next to the daemon's code, where it has
// the effect that the bug would have.
enum class Bug : std::uint8_t {
  kNone,
  kReplyBeforeCommit,
  kLaunchBeforeCommit,
  kLastIdNotStored,
  kRetryWithNoKey,
  kLaunchBeforeRecord,
  kForgetBeforeCommit,
  kRebootUnnoticed,
  kExitCodeDropped,
  kSilenceUnnoticed,
  kNoWaitForHost,
  kStaleLeftAlive,
  kNoTakeOver,
  kCommitWithNoEpoch,
  kEpochForgotten,
  kGpusNotLoaded,
  kOwnerUnchecked,
  kEveryoneIsRoot,
  kQuoteEndsText,
  kPartitionIgnored,
  kReportsNotRepeated,
};

inline constexpr auto kBugNames = std::to_array<std::string_view>({
    "none",
    "reply-before-commit",
    "launch-before-commit",
    "last-id-not-stored",
    "retry-with-no-key",
    "launch-before-record",
    "forget-before-commit",
    "reboot-unnoticed",
    "exit-code-dropped",
    "silence-unnoticed",
    "no-wait-for-host",
    "stale-left-alive",
    "no-take-over",
    "commit-with-no-epoch",
    "epoch-forgotten",
    "gpus-not-loaded",
    "owner-unchecked",
    "everyone-is-root",
    "quote-ends-text",
    "partition-ignored",
    "reports-not-repeated",
});

static_assert(kPromiseNames.size() == std::to_underlying(Promise::kResumes) + 1);
static_assert(kEventNames.size() == std::to_underlying(Event::kResize) + 1);
static_assert(kBugNames.size() == std::to_underlying(Bug::kReportsNotRepeated) + 1);

constexpr std::string_view name_of(Promise promise) { return kPromiseNames.at(std::to_underlying(promise)); }
constexpr std::string_view name_of(Bug bug) { return kBugNames.at(std::to_underlying(bug)); }

}  // namespace muster::faults
