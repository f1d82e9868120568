#pragma once

#include "web/worker/worker.h"

namespace muster::web {

// A shell on this host or inside a job, over a WebSocket.
void add_terminal_routes(Routes& routes, const Worker& worker);

}  // namespace muster::web
