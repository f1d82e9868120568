#include "modules/loading/report.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/text.h"
#include "modules/advice/waiver.h"
#include "modules/loading/loader.h"

namespace muster::modules {
namespace {

const Loaded* namesake_in(std::span<const Loaded> modules, const Loaded& loaded) {
  const auto found =
      std::ranges::find_if(modules, [&](const Loaded& each) { return each.module.name == loaded.module.name; });
  return found == modules.end() ? nullptr : &*found;
}

void report_lost_dependencies(std::span<const Loaded> before, Session& session) {
  for (const Loaded& loaded : session.modules()) {
    const Loaded* old = namesake_in(before, loaded);
    for (const std::string& name : loaded.depends_on) {
      if (find_held(session, {name}) || is_waived(session, loaded.module, {name})) continue;
      const bool was_missing =
          old && old->module == loaded.module && !find_among(before, {name}, Standing::kActive, session.catalogue());
      if (was_missing) continue;
      session.tell(fmt::format("warning: {} depends on {}, which is not loaded", loaded.module.full_name(), name));
    }
  }
}

}  // namespace

void report_changes(std::span<const Loaded> before, Session& session) {
  std::vector<std::string> replaced;
  std::vector<std::string> reloaded;
  std::vector<std::string> inactive;
  std::vector<std::string> revived;
  for (const Loaded& now : session.modules()) {
    const Loaded* old = namesake_in(before, now);
    if (!old) continue;
    if (old->is_active() != now.is_active()) {
      now.is_active() ? revived.push_back(now.module.full_name()) : inactive.push_back(now.asked);
    } else if (old->module.version != now.module.version) {
      replaced.push_back(fmt::format("{} => {}", old->module.full_name(), now.module.full_name()));
    } else if (old->module.file != now.module.file) {
      reloaded.push_back(now.module.full_name());
    }
  }
  const auto report = [&](std::string_view heading, const std::vector<std::string>& names) {
    if (!names.empty()) session.tell(fmt::format("{}: {}", heading, printable(join(names, ", "))));
  };
  report("reloaded with a version change", replaced);
  report("reloaded from another folder of MODULEPATH", reloaded);
  report("inactive, as MODULEPATH no longer has them", inactive);
  report("active again", revived);
  report_lost_dependencies(before, session);
}

}  // namespace muster::modules
