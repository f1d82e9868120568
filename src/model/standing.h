#pragma once

#include <optional>
#include <string>

#include "base/fields.h"
#include "base/ids.h"
#include "base/time.h"

// What the store keeps of each user: what they have used, and what they have asked for.
namespace muster {

// Of the ended jobs that one user has charged to one account.
struct PastUsage {
  std::string account;
  Uid uid{};
  std::int64_t cpu_milliseconds{};  // GPUs count at their cost. It has decayed up to `time`.
  TimePoint time;
  MUSTER_FIELDS(account, uid, cpu_milliseconds, time)
};

enum class PetitionKind : std::uint8_t { kQuota, kAccess };
enum class PetitionState : std::uint8_t { kOpen, kGranted, kDenied, kWithdrawn, kRevoked };

// A request for a larger quota, or to join an account. Once granted, it is the grant.
struct Petition {
  std::uint64_t id{};
  PetitionKind kind{};
  PetitionState state{};
  Uid uid{};
  std::string account;
  std::uint32_t gpus{};  // In all, and not on top of the usual quota.
  std::optional<TimePoint> until;
  std::string why;
  TimePoint filed;
  std::optional<TimePoint> decided;
  std::optional<Uid> decided_by;  // Absent if a rule did.
  std::string answer;
  MUSTER_FIELDS(id, kind, state, uid, account, gpus, until, why, filed, decided, decided_by, answer)

  [[nodiscard]] bool is_in_force(TimePoint now) const {
    return state == PetitionState::kGranted && (!until || now < *until);
  }
};

}  // namespace muster
