#include <set>

#include <fmt/core.h>

#include "base/text.h"
#include "modules/listing/marks.h"
#include "modules/listing/search.h"
#include "modules/verbs/numbered.h"
#include "modules/verbs/verbs.h"

namespace muster::modules::verbs {
namespace {

using listing::Mark;

std::string with_marks(const Context& context, const Loaded& loaded, std::set<Mark>& legend) {
  std::set<Mark> marks;
  if (context.catalogue().is_hidden(loaded.module)) marks.insert(listing::kHiddenMark);
  for (const Property& property : loaded.properties) marks.insert(listing::mark_for_property(property.value));
  std::vector<std::string> letters;
  for (const Mark& mark : marks) {
    letters.emplace_back(mark.letter);
    if (!mark.meaning.empty()) legend.insert(mark);
  }
  return loaded.module.full_name() + (letters.empty() ? "" : " (" + join(letters, ",") + ")");
}

}  // namespace

Result<> list(Context& context) {
  if (context.session.modules().empty()) {
    context.say("No modules loaded\n");
    return {};
  }
  MUSTER_ASSIGN(const auto search, listing::Search::of(context.arguments, context.options.regexp));
  std::vector<std::string> active;
  std::vector<std::string> inactive;
  std::set<Mark> legend;
  for (const Loaded& loaded : context.session.modules()) {
    if (!search.finds(loaded.module.full_name())) continue;
    if (!loaded.is_active()) {
      inactive.push_back(loaded.asked);
    } else if (context.options.terse) {
      context.say(printable(loaded.module.full_name()) + '\n');
    } else {
      active.push_back(with_marks(context, loaded, legend));
    }
  }
  if (context.options.terse) return {};

  const std::string filter =
      context.arguments.empty() ? ":" : " Matching: " + printable(join(context.arguments, " or "));
  context.say(fmt::format("\nCurrently Loaded Modules{}\n", filter));
  context.say(active.empty() ? "  None found.\n" : numbered(active, context.width()));
  if (!legend.empty()) context.say("\n  Where:\n");
  for (const Mark& mark : legend) context.say(fmt::format("   {}:  {}\n", mark.letter, mark.meaning));
  if (!inactive.empty()) context.say("\nInactive Modules:\n" + numbered(inactive, context.width()));
  context.say("\n");
  return {};
}

}  // namespace muster::modules::verbs
