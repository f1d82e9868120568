#pragma once

#include <optional>

#include "controller/ledger.h"
#include "model/commands.h"

// A submission that is sent again with its key is answered as before, and makes no second job.
namespace muster::controller {

// The answer, if the key has been used. Earlier submissions must have been committed.
[[nodiscard]] Result<std::optional<Submitted>> answer_repeat(Ledger& ledger, Uid uid, const Submit& request);

}  // namespace muster::controller
