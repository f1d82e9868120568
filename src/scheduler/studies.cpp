#include "scheduler/studies.h"

#include "base/limits.h"
#include "scheduler/admission.h"
#include "scheduler/placement.h"

namespace muster {

Studies::Study& Studies::study(const Resources& resources) {
  if (const auto known = studies_.find(resources); known != studies_.end()) return known->second;
  constexpr std::size_t kMostBytes = 4 * limits::kMebibyte;
  const std::size_t texts = resources.constraint.size() + resources.required_hosts.size() +
                            resources.excluded_hosts.size() + resources.task_hosts.size();
  if (bytes_ > kMostBytes) *this = {};
  bytes_ += sizeof(Study) + (2 * (sizeof resources + texts));
  return studies_.emplace(resources, Study{}).first->second;
}

Shared<Resources> Studies::shared(const Shared<Resources>& resources) {
  std::optional<Shared<Resources>>& first = study(resources).resources;
  if (!first) first = resources;
  return *first;
}

Result<Demand> Studies::demand_of(const Resources& resources, const Inventory& inventory) {
  std::optional<Result<Demand>>& demand = study(resources).demand;
  if (demand) return *demand;
  if (demand.emplace(make_demand(resources, inventory))) (*demand)->capable = capable_hosts(**demand, inventory);
  return *demand;
}

Result<Totals> Studies::admit(const Resources& resources, const Inventory& inventory) {
  std::optional<Result<Totals>>& admitted = study(resources).admitted;
  if (!admitted) admitted = muster::admit(resources, inventory);
  return *admitted;
}

}  // namespace muster
