#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/result.h"

// Requests to an identity provider: only over TLS, with no redirects, and bounded in time and size.
namespace muster::porter {

struct HttpsRequest {
  std::string url;
  std::string ca_file;        // If empty, the host's authorities.
  std::string authorization;  // The header's value, if any.
  std::string form;           // Makes it a POST.
};

struct HttpsReply {
  long status{};
  std::string body;
};

[[nodiscard]] Result<HttpsReply> fetch(const HttpsRequest& request);

using FormFields = std::vector<std::pair<std::string_view, std::string>>;
[[nodiscard]] std::string encode_form(const FormFields& fields);
[[nodiscard]] std::string percent_encode(std::string_view text);

}  // namespace muster::porter
