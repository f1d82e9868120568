#include "web/worker/worker.h"

#include "web/api/routes.h"
#include "web/apps/app_routes.h"
#include "web/files/file_routes.h"
#include "web/login/token_routes.h"
#include "web/terminal/terminal.h"

namespace muster::web {

Routes worker_routes(const Worker& worker) {
  Routes routes;
  add_file_routes(routes, worker);
  add_api_routes(routes, worker);
  add_terminal_routes(routes, worker);
  add_app_routes(routes, worker);
  add_token_routes(routes, worker);
  return routes;
}

}  // namespace muster::web
