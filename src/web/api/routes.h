#pragma once

#include "web/worker/worker.h"

namespace muster::web {

// The cluster's part of /api/v1, as src/web/openapi describes it.
void add_api_routes(Routes& routes, const Worker& worker);

}  // namespace muster::web
