#include "cli/commands.h"

namespace muster::cli {

int logs(Arguments /*arguments*/) { return report(Error{.cause = "not built yet"}); }

}  // namespace muster::cli
