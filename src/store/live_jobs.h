#pragma once

#include <cstdint>
#include <deque>

#include "model/job.h"
#include "store/database.h"

namespace muster::store {

inline constexpr std::int64_t kSubmissionsOfAPage = 4096;

// The latest attempt of each job that is not retired. With more than a page of submissions, a second thread reads the
// next page while this one decodes, so nothing else may use the database meanwhile.
[[nodiscard]] Result<std::deque<Job>> load_live_jobs(Database& database);

}  // namespace muster::store
