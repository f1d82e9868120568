#pragma once

#include "model/config.h"
#include "model/config_entry.h"

namespace muster {

// Limits on input; docs/policy.md states them.
inline constexpr std::size_t kMostAccounts = 4096;
inline constexpr std::size_t kMostQos = 256;
inline constexpr std::size_t kMostLimits = 4096;
inline constexpr std::size_t kMostDeclaredReservations = 256;
inline constexpr std::size_t kDeepestAccount = 16;

// Fills in the policy of the cluster and of its partitions, and refuses one that contradicts itself.
// `config` has the file's hosts and partitions already.
[[nodiscard]] Result<> read_policy(const ConfigEntry& file, Config& config);

}  // namespace muster
