#pragma once

#include "web/worker/worker.h"

namespace muster::web {

// The user's own tokens and logins.
void add_token_routes(Routes& routes, const Worker& worker);

}  // namespace muster::web
