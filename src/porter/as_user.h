#pragma once

#include "wire/client.h"

namespace muster::porter {

// A connection on which the kernel vouches for that user, so the controller needs no other word for whom we act.
[[nodiscard]] Result<wire::Client> connect_as(Uid uid, const wire::Home& home, Milliseconds patience);

}  // namespace muster::porter
