#include "web/api/routes.h"

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "base/files.h"
#include "base/limits.h"
#include "base/shipped_file.h"
#include "base/text.h"
#include "web/api/call.h"

namespace muster::web {
namespace {

Result<> check_api_query(const Request& request, const api::Route& route) {
  const std::vector<std::string> known = split_list(route.query);
  std::set<std::string> seen;
  for (const Field& field : request.query()) {
    if (std::ranges::count(known, field.name) == 0) {
      return fail(Errc::kBadValue, "this route has no parameter " + in_quotes(field.name),
                  known.empty() ? "it takes none" : "it takes " + join(known, ", "));
    }
    if (!seen.insert(field.name).second)
      return fail(Errc::kBadValue, field.name + " is given twice", "give it once; a list goes between commas");
  }
  return {};
}

Result<> send_openapi(api::Call& call) {
  MUSTER_ASSIGN(const std::string path, shipped_file("openapi.json"));
  MUSTER_ASSIGN(std::string document, read_file(path, limits::kConfigBytes));
  return call.exchange().reply(typed_response("application/json", std::move(document)));
}

void add_api_route(Routes& routes, const api::Route& route, const Worker& worker) {
  const auto handle = [route, &worker](Exchange& exchange) -> Result<> {
    MUSTER_TRY(check_api_query(exchange.request(), route));
    api::Call call(exchange, worker);
    return route.handle(call);
  };
  routes.add(std::string(route.method), fmt::format("/api/v1{}", route.path), handle);
}

}  // namespace

void add_api_routes(Routes& routes, const Worker& worker) {
  add_api_route(routes, {"GET", "/openapi.json", send_openapi}, worker);
  for (const auto table : {api::account_routes, api::admin_routes, api::cluster_routes, api::event_routes,
                           api::job_routes, api::log_routes, api::metric_routes, api::module_routes,
                           api::ssh_key_routes, api::submission_routes, api::template_routes}) {
    for (const api::Route& route : table()) add_api_route(routes, route, worker);
  }
}

}  // namespace muster::web
