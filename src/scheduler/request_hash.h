#pragma once

#include <functional>
#include <optional>

#include "base/ids.h"
#include "base/time.h"
#include "model/resources.h"

namespace muster {

// Of what most often tells waiting jobs apart. Equal resources are shared, so their address stands for them.
[[nodiscard]] inline std::size_t hash_of_request(const Resources* resources, Uid uid,
                                                 std::optional<Seconds> time_limit) {
  const auto limit = static_cast<std::size_t>(time_limit.value_or(Seconds{}).count());
  return (((std::hash<const Resources*>()(resources) * 8191) + limit) * 8191) + uid;
}

}  // namespace muster
