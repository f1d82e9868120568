#include "cli/commands.h"

namespace muster::cli {

int account_access(Arguments /*arguments*/) { return report(Error{.cause = "not built yet"}); }

}  // namespace muster::cli
