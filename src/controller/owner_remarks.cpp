#include "controller/owner_remarks.h"

#include <fmt/core.h>

namespace muster::controller {

std::vector<OwnerRemark> remarks_for_owners(const cluster::Core& core, const Owners& owners,
                                            std::span<const cluster::AddressedOrder> orders) {
  const auto is_bare_allocation = [&](JobId id) {
    const Job* job = owners.has_owner(id) ? core.state().find(id) : nullptr;
    return job != nullptr && job->state == JobState::kRunning && core.steps_of(id).empty();
  };
  std::vector<OwnerRemark> remarks;
  for (const auto& [host, order] : orders) {
    if (const auto* notice = std::get_if<Notify>(&order); notice != nullptr && is_bare_allocation(notice->attempt.job))
      remarks.push_back({.client = owners.owner_of(notice->attempt.job), .text = notice->text});
    const auto* stop = std::get_if<ForetellStop>(&order);
    if (stop == nullptr || stop->cause != StopCause::kPreempted) continue;
    if (const JobId id = stop->attempt.job; is_bare_allocation(id) && core.job(id).allocation.front().host == host) {
      remarks.push_back({.client = owners.owner_of(id),
                         .text = fmt::format("job {} will be stopped in {} s DUE TO PREEMPTION: {}", id,
                                             stop->left.count(), stop->detail)});
    }
  }
  return remarks;
}

}  // namespace muster::controller
