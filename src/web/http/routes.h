#pragma once

#include <string>
#include <vector>

#include "web/http/exchange.h"

namespace muster::web {

class Routes {
 public:
  // In "/api/v1/jobs/{id}/log", {id} matches one segment; a last {name...} matches all the rest. The first route that
  // matches wins, and one for GET also answers HEAD. The method "*" stands for any.
  void add(std::string method, std::string pattern, Handler handler);

  // For a handler that takes more: add("GET", "/api/v1/jobs", list_jobs, std::cref(worker)).
  template <class Function, class Context>
  void add(std::string method, std::string pattern, Function function, Context context) {
    add(std::move(method), std::move(pattern),
        [function, context](Exchange& exchange) { return function(exchange, context); });
  }

  // Whether any route has the request's path and method.
  [[nodiscard]] bool has(const Request& request) const;

  // Answers 404 or 405 if none does.
  [[nodiscard]] Result<> handle(Exchange& exchange) const;

 private:
  struct Route {
    std::string method;
    std::string pattern;
    Handler handler;
  };

  std::vector<Route> routes_;
};

}  // namespace muster::web
