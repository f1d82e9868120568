#include "cli/commands.h"

namespace muster::cli {

int usage_report(Arguments /*arguments*/) { return report(Error{.cause = "not built yet"}); }

}  // namespace muster::cli
