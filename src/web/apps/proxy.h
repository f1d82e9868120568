#pragma once

#include "web/worker/worker.h"

namespace muster::web {

// /app/JOB/..., which muster-web passes on from the apps' origin only.
void add_app_proxy(Routes& routes, const Worker& worker);

}  // namespace muster::web
