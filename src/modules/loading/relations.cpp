// The part of Application that concerns other modules.
#include <algorithm>

#include <fmt/core.h>

#include "base/text.h"
#include "modules/loading/application.h"

namespace muster::modules {
namespace {

std::string listed(std::span<const Request> requests, std::string_view separator) {
  std::vector<std::string> names;
  for (const Request& request : requests) names.push_back(printable(in_words(request)));
  return join(names, separator);
}

// unload() is not reversed: sites rely on it in a branch that runs only on unloading.
bool is_unloaded_on_leaving(Act act) {
  return act == Act::kLoad || act == Act::kTryLoad || act == Act::kLoadAny || act == Act::kUnload ||
         act == Act::kAlwaysUnload;
}

}  // namespace

Result<> Application::check_relations(const Action& action) const {
  const std::string name = subject().module.full_name();
  std::vector<Request> missing;
  for (const Request& request : action.requests) {
    if (action.act == Act::kConflict && request.name != subject().module.name) session_.note_conflict();
    const Loaded* loaded = session_.find_loaded(request);
    const auto is_within = [&](const Loaded& each) { return each.is_active() && is_beneath(each.module, request); };
    if (!loaded && std::ranges::none_of(session_.modules(), is_within)) missing.push_back(request);
    if (!loaded || action.act != Act::kConflict) continue;
    return fail(Errc::kWrongState,
                fmt::format("{} conflicts with {}, which is loaded", name, loaded->module.full_name()),
                fmt::format("unload that first, or use `module swap {} {}`", loaded->module.name, name));
  }
  if (action.act == Act::kConflict || missing.empty()) return {};
  if (action.act == Act::kPrereqAny && missing.size() < action.requests.size()) return {};
  return fail(Errc::kWrongState, fmt::format("{} needs {} to be loaded first", name,
                                             listed(missing, action.act == Act::kPrereq ? " and " : " or ")));
}

Result<> Application::depend_on(const Request& request) {
  if (!alone_) MUSTER_TRY(loader_.hold(request));
  own().depends_on.push_back(request.name);
  return {};
}

Result<> Application::load_or_hold_one(const Action& action) {
  const bool holds = action.act == Act::kDependsOnAny;
  const std::vector<Request>& requests = action.requests;
  auto chosen =
      std::ranges::find_if(requests, [&](const Request& each) { return holds && session_.find_loaded(each); });
  if (chosen == requests.end() && !alone_) {
    chosen = std::ranges::find_if(requests, [&](const Request& each) { return is_available(each); });
  }
  if (chosen != requests.end()) return holds ? depend_on(*chosen) : loader_.load(*chosen);
  if (alone_ || requests.empty()) return {};
  return fail(Errc::kNotFound, fmt::format("none of the modules {} can be found", listed(requests, ", ")));
}

Result<> Application::relate(const Action& action) {
  if (alone_ && action.act != Act::kDependsOn && action.act != Act::kDependsOnAny) return {};
  if (action.act == Act::kLoadAny || action.act == Act::kDependsOnAny) return load_or_hold_one(action);
  if (action.act >= Act::kPrereq && action.act <= Act::kConflict) return check_relations(action);
  for (const Request& request : action.requests) {
    if (action.act == Act::kDependsOn) {
      MUSTER_TRY(depend_on(request));
    } else if (action.act == Act::kUnload || action.act == Act::kAlwaysUnload) {
      MUSTER_TRY(loader_.unload(request));
    } else if (action.act != Act::kTryLoad || is_available(request)) {
      MUSTER_TRY(loader_.load(request));
    }
  }
  return {};
}

Result<> Application::unrelate(const Action& action) {
  for (const Request& request : action.requests) {
    const bool was_chosen = action.act == Act::kDependsOnAny && std::ranges::count(own().depends_on, request.name) > 0;
    if (action.act == Act::kDependsOn || was_chosen) {
      MUSTER_TRY(loader_.release(request));
    } else if (is_unloaded_on_leaving(action.act)) {
      MUSTER_TRY(loader_.unload(request.latest ? Request{request.name} : request));
    }
  }
  return {};
}

}  // namespace muster::modules
