#pragma once

#include <cstdint>

#include "model/changes.h"
#include "store/database.h"

namespace muster::store {

inline constexpr std::int64_t kSubmissionsOfAPage = 4096;

// All that is not history, as Store::load_in_parts() gives it. With more than a page of submissions, two more
// threads prepare the next ones meanwhile.
[[nodiscard]] Result<> load_present(Database& database, const std::function<void(Snapshot)>& take);

}  // namespace muster::store
