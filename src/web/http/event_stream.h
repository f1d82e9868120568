#pragma once

#include <string_view>

#include "web/http/exchange.h"

// Server-sent events.
namespace muster::web {

[[nodiscard]] Result<> begin_events(Exchange& exchange);

// `data` may have several lines. `name` and `id` may not.
[[nodiscard]] Result<> send_event(Exchange& exchange, std::string_view name, std::string_view data,
                                  std::string_view id = {});

// Until `fd` is readable or the client goes, with a comment now and then so that proxies keep the stream open.
[[nodiscard]] Result<> wait_between_events(Exchange& exchange, int fd);

}  // namespace muster::web
