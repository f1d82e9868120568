#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "modules/context.h"
#include "solver/rule_facts.h"

namespace muster::modules {

struct Partition {
  std::string name;
  std::vector<solver::Gpu> gpus;
};

// What a set of modules has to suit besides itself.
struct Surroundings {
  std::vector<std::string> targets{};
  std::vector<Partition> partitions{};
};

// From --for and --partition. For the second it asks the cluster, and warns of what that does not know.
[[nodiscard]] Result<Surroundings> surroundings_of(Context& context);

}  // namespace muster::modules
