#include "model/job_state.h"

#include <array>

#include <fmt/core.h>

#include "base/text.h"

namespace muster {
namespace {

struct Spelling {
  std::string_view name;
  std::string_view code;
};

// In the order of JobState.
constexpr auto kStates = std::to_array<Spelling>({
    {"PENDING", "PD"},   {"RUNNING", "R"},       {"SUSPENDED", "S"},    {"COMPLETING", "CG"},
    {"COMPLETED", "CD"}, {"FAILED", "F"},        {"CANCELLED", "CA"},   {"TIMEOUT", "TO"},
    {"NODE_FAIL", "NF"}, {"REQUEUED", "RQ"},     {"DEADLINE", "DL"},    {"OUT_OF_MEMORY", "OOM"},
    {"PREEMPTED", "PR"}, {"BOOT_FAIL", "BF"},    {"CONFIGURING", "CF"}, {"RESIZING", "RS"},
    {"REVOKED", "RV"},   {"SPECIAL_EXIT", "SE"}, {"STOPPED", "ST"},     {"SIGNALING", "SI"},
    {"STAGE_OUT", "SO"}, {"REQUEUE_HOLD", "RH"}, {"REQUEUE_FED", "RF"}, {"RESV_DEL_HOLD", "RD"},
});
static_assert(kStates.size() == std::to_underlying(JobState::kReservationDeleted) + 1);

Spelling spelling_of(JobState state) {
  const std::size_t index = std::to_underlying(state);
  return index < kStates.size() ? kStates.at(index) : Spelling{.name = "UNKNOWN", .code = "?"};
}

}  // namespace

std::string_view name_of(JobState state) { return spelling_of(state).name; }
std::string_view code_of(JobState state) { return spelling_of(state).code; }

Result<JobState> parse_job_state(std::string_view text) {
  for (std::size_t i = 0; i < kStates.size(); ++i) {
    if (equals_ignoring_case(text, kStates.at(i).name) || equals_ignoring_case(text, kStates.at(i).code)) {
      return static_cast<JobState>(i);
    }
  }
  return fail(Errc::kBadValue, fmt::format("Invalid job state specified: {}", in_quotes(text)),
              "use one such as PENDING, RUNNING, SUSPENDED, COMPLETED, FAILED, CANCELLED or TIMEOUT");
}

std::string_view name_of(Reason reason) {
  switch (reason) {
    case Reason::kNone: return "None";
    case Reason::kResources: return "Resources";
    case Reason::kPriority: return "Priority";
    case Reason::kDependency: return "Dependency";
    case Reason::kDependencyNeverSatisfied: return "DependencyNeverSatisfied";
    case Reason::kHeldByUser: return "JobHeldUser";
    case Reason::kHeldByAdmin: return "JobHeldAdmin";
    case Reason::kBeginTime: return "BeginTime";
    case Reason::kArrayTaskLimit: return "JobArrayTaskLimit";
    case Reason::kHostsUnavailable: return "ReqNodeNotAvail";
    case Reason::kPartitionDown: return "PartitionDown";
    case Reason::kBadConstraints: return "BadConstraints";
    case Reason::kNonZeroExitCode: return "NonZeroExitCode";
    case Reason::kRaisedSignal: return "RaisedSignal";
    case Reason::kTimeLimit: return "TimeLimit";
    case Reason::kNodeDown: return "NodeDown";
    case Reason::kLaunchFailure: return "JobLaunchFailure";
    case Reason::kDeadline: return "DeadLine";
    case Reason::kStoreFull: return "ControllerDiskFull";
    case Reason::kOutOfMemory: return "OutOfMemory";
    case Reason::kDeviceFailure: return "DeviceFailure";
    case Reason::kIdleDevices: return "IdleGPUs";
    case Reason::kLimit: return "AccountingPolicy";
    case Reason::kReservationToCome: return "Reservation";
    case Reason::kReservationDeleted: return "ReservationDeleted";
    case Reason::kHostsReserved: return "ReqNodeNotAvail, May be reserved for other job";
    case Reason::kMaintenance: return "ReqNodeNotAvail, Reserved for maintenance";
    case Reason::kBeyondQuota: return "BeyondQuota";
    case Reason::kPreempted: return "Preempted";
    case Reason::kResized: return "Resized";
    case Reason::kPilot: return "Pilot";
    case Reason::kBarred: return "AccountingPolicy";
  }
  return "Unknown";
}

}  // namespace muster
