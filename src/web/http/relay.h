#pragma once

#include <functional>

#include "web/http/exchange.h"

// Asking another HTTP server: a worker, or an app.
namespace muster::web {

// Sends `request` with the exchange's body, and answers with what comes back, all in pieces. After a 101 it copies in
// both directions. `edit` sees the response's head first. The result says whether `server` can take another request.
[[nodiscard]] Result<bool> relay(Exchange& exchange, const Request& request, Connection& server,
                                 const std::function<void(Response&)>& edit = {});

// For a small request and a response of at most `limit` bytes.
[[nodiscard]] Result<Response> fetch(Connection& server, const Request& request, std::string_view body,
                                     std::size_t limit);

}  // namespace muster::web
