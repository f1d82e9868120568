#include "cli/commands.h"

namespace muster::cli {

int wait_for_jobs(Arguments /*arguments*/) { return report(Error{.cause = "not built yet"}); }

}  // namespace muster::cli
