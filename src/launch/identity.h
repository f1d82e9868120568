#pragma once

#include <span>
#include <vector>

#include "base/system.h"
#include "model/job_spec.h"

namespace muster::launch {

// Whom a job runs as.
struct Identity {
  Account account;  // With the job's group in place of the user's usual one.
  std::vector<Gid> groups;
  MUSTER_FIELDS(account, groups)

  // May wait for a directory server. A user whom this host does not know gets no other groups.
  [[nodiscard]] static Identity look_up(Uid uid, Gid gid);
};

// Root may be anyone; anyone else only themselves.
[[nodiscard]] Result<> check_may_become(Uid uid);

// For good, and so only in a child.
[[nodiscard]] Result<> become(const Identity& identity);

// Sets soft limits, as far as the hard ones allow.
void apply_limits(std::span<const ResourceLimit> limits);

}  // namespace muster::launch
