#include "modules/module.h"

#include <fmt/core.h>

#include "base/text.h"
#include "modules/version_order.h"

namespace muster::modules {

bool Request::in_range(std::string_view version) const {
  const auto within = [](std::weak_ordering order, bool inclusive) {
    return std::is_lt(order) || (inclusive && std::is_eq(order));
  };
  return (!lowest || within(compare_versions(lowest->version, version), lowest->inclusive)) &&
         (!highest || within(compare_versions(version, highest->version), highest->inclusive));
}

Request request_for(std::string_view typed) {
  typed = trim(typed);
  while (typed.ends_with('/')) typed.remove_suffix(1);
  if (typed.ends_with(".lua")) typed.remove_suffix(4);
  return {.name = std::string(typed)};
}

std::string in_words(const Request& request) {
  std::vector<std::string> limits;
  if (const auto& bound = request.lowest)
    limits.push_back((bound->inclusive ? "at least " : "above ") + bound->version);
  if (const auto& bound = request.highest)
    limits.push_back((bound->inclusive ? "at most " : "below ") + bound->version);
  if (request.latest) limits.emplace_back("the latest");
  return limits.empty() ? request.name : fmt::format("{} ({})", request.name, join(limits, ", "));
}

bool satisfies(const Module& module, const Request& request) {
  std::string_view rest = request.name;
  if (!rest.starts_with(module.name)) return false;
  rest.remove_prefix(module.name.size());
  if (rest.empty()) return request.in_range(module.version);
  return rest.front() == '/' && rest.substr(1) == module.version;
}

bool is_beneath(const Module& module, const Request& request) {
  return request.name.size() > module.name.size() && module.full_name().starts_with(request.name + '/');
}

}  // namespace muster::modules
