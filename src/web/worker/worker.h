#pragma once

#include "base/system.h"
#include "model/portal_settings.h"
#include "web/http/routes.h"
#include "wire/home.h"

namespace muster::web {

// What every route of a worker may know. It outlives them all, and never changes.
struct Worker {
  Account account;
  wire::Home home;
  PortalSettings settings;  // As they were when it started.
};

// Every route that runs as the user.
[[nodiscard]] Routes worker_routes(const Worker& worker);

}  // namespace muster::web
