#pragma once

#include <span>

#include "base/system.h"
#include "wire/home.h"

// Gives a cluster whose controller has never run a past, which would take hours to live through.
namespace muster::rig {

// Their devices are known. If the cluster has a certificate authority, they have joined too.
[[nodiscard]] Result<> add_known_hosts(const wire::Home& home, std::uint32_t count);

// Jobs that completed in the past year, with their batch steps and scripts, under the ids from 1.
[[nodiscard]] Result<> add_history(const wire::Home& home, std::uint64_t count, std::span<const Account> users);

}  // namespace muster::rig
