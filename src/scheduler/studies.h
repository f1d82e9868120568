#pragma once

#include <map>
#include <optional>

#include "base/shared.h"
#include "scheduler/demand.h"

namespace muster {

// What has been worked out for each request, since that takes a look at every host. Good for one inventory.
class Studies {
 public:
  // A copy that equal requests share.
  [[nodiscard]] Shared<Resources> shared(const Shared<Resources>& resources);

  // As make_demand() and admit() give them. The demand has its capable hosts.
  [[nodiscard]] Result<Demand> demand_of(const Resources& resources, const Inventory& inventory);
  [[nodiscard]] Result<Totals> admit(const Resources& resources, const Inventory& inventory);

 private:
  struct Study {
    std::optional<Shared<Resources>> resources;
    std::optional<Result<Demand>> demand;
    std::optional<Result<Totals>> admitted;
  };

  Study& study(const Resources& resources);

  std::map<Resources, Study> studies_;
  std::size_t bytes_ = 0;
};

}  // namespace muster
