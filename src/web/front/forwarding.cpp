#include "web/front/forwarding.h"

#include "base/text.h"
#include "web/front/cookies.h"
#include "web/http/relay.h"

namespace muster::web {
namespace {

void remove_own_cookies(Headers& headers) {
  std::vector<std::string> others;
  for (const Field& field : headers.fields) {
    if (!equals_ignoring_case(field.name, "Cookie")) continue;
    for (const std::string_view cookie : split(field.value, ';')) {
      if (!is_own_cookie(cookie)) others.emplace_back(trim(cookie));
    }
  }
  headers.remove("Cookie");
  if (!others.empty()) headers.add("Cookie", join(others, "; "));
}

bool reaches_beyond_reply(const Field& field) {
  const std::string name = to_lower(field.name);
  if (name == "set-cookie") return is_own_cookie(field.value);
  return name.starts_with("access-control-") || name == "clear-site-data" || name == "service-worker-allowed" ||
         name == "strict-transport-security" || name == "alt-svc";
}

}  // namespace

Result<> forward(Exchange& exchange, Request request, Workers::Link& link, const std::function<void(Headers&)>& edit) {
  remove_own_cookies(request.headers);
  MUSTER_TRY(relay(exchange, request, link.connection, [&edit](Response& response) {
    std::erase_if(response.headers.fields, reaches_beyond_reply);
    edit(response.headers);
  }));
  return {};
}

}  // namespace muster::web
