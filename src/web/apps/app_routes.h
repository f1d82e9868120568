#pragma once

#include "web/worker/worker.h"

namespace muster::web {

void add_app_routes(Routes& routes, const Worker& worker);

}  // namespace muster::web
