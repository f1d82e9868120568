#pragma once

#include <string>

#include "files/messages.h"
#include "web/http/message.h"

// What the file routes take from a request's query. Each error names the parameter.
namespace muster::web {

[[nodiscard]] Result<std::string> path_parameter(const Request& request, std::string_view name);
[[nodiscard]] Result<bool> switch_parameter(const Request& request, std::string_view name);

[[nodiscard]] Result<files::List> list_request_from(const Request& request);
[[nodiscard]] Result<files::UploadId> upload_id_from(const Request& request);
[[nodiscard]] Result<files::Append> append_request_from(const Request& request);
[[nodiscard]] Result<files::Save> save_request_from(const Request& request);

}  // namespace muster::web
