#include "web/http/routes.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/text.h"

namespace muster::web {
namespace {

// Only parameters are decoded, and "." and ".." are names like any other: no spelling of one path reaches another.
std::optional<std::vector<Field>> match_path(std::string_view pattern, std::string_view path) {
  std::vector<Field> parameters;
  while (true) {
    const auto [wanted, more_pattern] = cut(pattern, '/');
    const auto [segment, more_path] = cut(path, '/');
    if (wanted.ends_with("...}")) {
      parameters.push_back({std::string(wanted.substr(1, wanted.size() - 5)), percent_decode(path)});
      return parameters;
    }
    if (wanted.starts_with('{') && !segment.empty()) {
      parameters.push_back({std::string(wanted.substr(1, wanted.size() - 2)), percent_decode(segment)});
    } else if (wanted != segment) {
      return std::nullopt;
    }
    if (more_pattern.has_value() != more_path.has_value()) return std::nullopt;
    if (!more_pattern) return parameters;
    pattern = *more_pattern;
    path = *more_path;
  }
}

bool takes_method(std::string_view own, std::string_view method) {
  return own == "*" || own == method || (own == "GET" && method == "HEAD");
}

}  // namespace

void Routes::add(std::string method, std::string pattern, Handler handler) {
  routes_.push_back({std::move(method), std::move(pattern), std::move(handler)});
}

bool Routes::has(const Request& request) const {
  return std::ranges::any_of(routes_, [&](const Route& route) {
    return takes_method(route.method, request.method) && match_path(route.pattern, request.path());
  });
}

Result<> Routes::handle(Exchange& exchange) const {
  const Request& request = exchange.request();
  std::vector<std::string> methods;
  for (const Route& route : routes_) {
    auto parameters = match_path(route.pattern, request.path());
    if (!parameters) continue;
    if (takes_method(route.method, request.method)) {
      exchange.set_parameters(*std::move(parameters));
      return route.handler(exchange);
    }
    methods.push_back(route.method);
  }
  const std::string path = in_quotes(request.path());
  if (methods.empty()) return fail(Errc::kNotFound, "there is no route " + path, "see /api/v1/openapi.json");
  Response refusal = error_response({.code = Errc::kBadValue,
                                     .cause = fmt::format("{} does not take {}", path, in_quotes(request.method)),
                                     .remedy = "use " + join(methods, " or ")},
                                    405);
  refusal.headers.add("Allow", join(methods, ", "));
  return exchange.reply(std::move(refusal));
}

}  // namespace muster::web
