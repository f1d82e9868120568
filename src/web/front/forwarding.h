#pragma once

#include "web/front/workers.h"
#include "web/http/exchange.h"

namespace muster::web {

// Has the worker answer. Neither it nor an app behind it sees the portal's cookies, sets them, or lets another
// origin read a reply.
[[nodiscard]] Result<> forward(Exchange& exchange, Request request, Workers::Link& link,
                               const std::function<void(Headers&)>& edit);

}  // namespace muster::web
