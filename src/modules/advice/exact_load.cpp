#include "modules/advice/exact_load.h"

#include <algorithm>

#include "modules/loading/loader.h"

namespace muster::modules {
namespace {

int depth_of(const LoadStep& step, std::span<const LoadStep> steps) {
  std::size_t depth = 0;
  // A recipe that was edited by hand may go round in a circle.
  for (const LoadStep* link = &step; link != nullptr && !link->pulled_by.empty() && depth < steps.size(); ++depth) {
    const auto holder =
        std::ranges::find_if(steps, [&](const LoadStep& other) { return other.module.full_name() == link->pulled_by; });
    link = holder == steps.end() ? nullptr : &*holder;
  }
  return static_cast<int>(depth);
}

// So that a dependency goes with the last module that holds it.
void count_dependents(Session& session) {
  ByName<int> counts;
  for (const Loaded& holder : session.modules()) {
    for (const std::string& name : holder.depends_on) {
      if (const Loaded* held = find_held(session, request_for(name))) ++counts[held->module.name];
    }
  }
  for (Loaded& loaded : session.state().modules) {
    if (loaded.depth > 0) loaded.dependents = counts[loaded.module.name];
  }
}

}  // namespace

bool is_loaded_from_its_file(const Session& session, const Module& module) {
  return std::ranges::any_of(
      session.modules(), [&](const Loaded& loaded) { return loaded.is_active() && loaded.module.file == module.file; });
}

Result<> load_exactly(Session& session, std::span<const LoadStep> steps) {
  for (const LoadStep& step : steps) {
    if (is_loaded_from_its_file(session, step.module)) continue;
    MUSTER_TRY(session.load_alone({.module = step.module,
                                   .asked = step.module.full_name(),
                                   .pulled_by = step.pulled_by,
                                   .depth = depth_of(step, steps)}));
  }
  count_dependents(session);
  return {};
}

}  // namespace muster::modules
