#include "web/worker/worker.h"

namespace muster::web {

Routes worker_routes([[maybe_unused]] const Worker& worker) {
  Routes routes;
  return routes;
}

}  // namespace muster::web
