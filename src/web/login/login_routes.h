#pragma once

#include "web/front/front.h"

namespace muster::web {

// Logging in and out, which muster-web itself serves by asking musterd.
void add_login_routes(Routes& routes, const Front& front);

}  // namespace muster::web
