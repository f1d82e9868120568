#pragma once

#include <span>
#include <string>
#include <vector>

#include "cluster/core.h"
#include "controller/attachments.h"

namespace muster::controller {

struct OwnerRemark {
  ClientId client{};
  std::string text;
};

// What these orders tell jobs that their salloc should hear too. An allocation with no step has no output for its host
// to write to.
[[nodiscard]] std::vector<OwnerRemark> remarks_for_owners(const cluster::Core& core, const Owners& owners,
                                                          std::span<const cluster::AddressedOrder> orders);

}  // namespace muster::controller
