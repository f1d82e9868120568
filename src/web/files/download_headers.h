#pragma once

#include <string>

#include "files/messages.h"
#include "web/http/message.h"

namespace muster::web {

// From Range and If-Range. As HTTP asks, a range that is malformed or in several parts gives the whole file.
[[nodiscard]] files::Read read_request_from(const Headers& headers);

// Whatever the file holds, these never let a browser take it for a page or a script.
[[nodiscard]] Headers download_headers(const files::Download& download);

[[nodiscard]] std::string entity_tag(std::string_view version);
[[nodiscard]] std::string version_in(std::string_view entity_tag);

}  // namespace muster::web
