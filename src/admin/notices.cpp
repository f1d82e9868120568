#include "admin/commands.h"

namespace muster::admin {

int notices(cli::Arguments /*arguments*/) { return cli::report(Error{.cause = "not built yet"}); }

}  // namespace muster::admin
