#pragma once

#include "web/worker/worker.h"

namespace muster::web {

// Everything under /api/v1/files. The worker itself touches no file: muster-files does, here or inside a job.
void add_file_routes(Routes& routes, const Worker& worker);

}  // namespace muster::web
