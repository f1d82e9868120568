#include <regex.h>

#include <algorithm>
#include <array>
#include <set>

#include <fmt/core.h>

#include "base/text.h"
#include "modules/verbs/numbered.h"
#include "modules/verbs/verbs.h"

namespace muster::modules::verbs {
namespace {

struct Badge {
  std::string_view property;
  std::string_view letter;
  std::string_view meaning;
};

constexpr auto kBadges = std::to_array<Badge>({
    {"hidden", "H", "hidden"},
    {"lmod:sticky", "S", "sticky; unloading it takes --force"},
    {"arch:gpu", "g", "built for GPUs"},
    {"state:experimental", "E", "experimental"},
    {"state:testing", "T", "being tested"},
    {"state:obsolete", "O", "obsolete"},
});

// As a POSIX expression, but with Lua's % as the escape too, since that is what Lmod takes.
Result<bool> matches_expression(std::string pattern, const std::string& text) {
  for (std::size_t mark = 0; (mark = pattern.find('%', mark)) != std::string::npos; mark += 2) {
    pattern.replace(mark, pattern.substr(mark, 2) == "%d" ? 2 : 1, pattern.substr(mark, 2) == "%d" ? "[0-9]" : "\\");
  }
  regex_t compiled{};
  if (::regcomp(&compiled, pattern.c_str(), REG_EXTENDED | REG_ICASE | REG_NOSUB) != 0) {
    return fail(Errc::kBadValue, fmt::format("{} is not a regular expression", in_quotes(pattern)));
  }
  const bool matches = ::regexec(&compiled, text.c_str(), 0, nullptr, 0) == 0;
  ::regfree(&compiled);
  return matches;
}

Result<std::vector<Loaded>> loaded_and_matching(const Context& context) {
  std::vector<Loaded> found;
  for (const Loaded& loaded : context.session.modules()) {
    const std::string name = loaded.module.full_name();
    bool is_wanted = context.arguments.empty();
    for (const std::string& pattern : context.arguments) {
      MUSTER_ASSIGN(const bool matches, context.options.regexp ? matches_expression(pattern, name)
                                                               : to_lower(name).contains(to_lower(pattern)));
      is_wanted = is_wanted || matches;
    }
    if (is_wanted) found.push_back(loaded);
  }
  return found;
}

std::string with_badges(const Context& context, const Loaded& loaded, std::set<const Badge*>& used) {
  std::vector<std::string> properties;
  if (context.catalogue().is_hidden(loaded.module)) properties.emplace_back("hidden");
  for (const Property& property : loaded.properties) properties.push_back(property.name + ':' + property.value);
  std::vector<std::string> letters;
  for (const Badge& badge : kBadges) {
    if (std::ranges::count(properties, badge.property) == 0) continue;
    letters.emplace_back(badge.letter);
    used.insert(&badge);
  }
  return loaded.module.full_name() + (letters.empty() ? "" : " (" + join(letters, ",") + ")");
}

}  // namespace

Result<> list(Context& context) {
  if (context.session.modules().empty()) {
    context.say("No modules loaded\n");
    return {};
  }
  MUSTER_ASSIGN(const std::vector<Loaded> modules, loaded_and_matching(context));
  std::vector<std::string> active;
  std::vector<std::string> inactive;
  std::set<const Badge*> used;
  for (const Loaded& loaded : modules) {
    if (!loaded.is_active()) {
      inactive.push_back(loaded.asked);
    } else if (context.options.terse) {
      context.say(printable(loaded.module.full_name()) + '\n');
    } else {
      active.push_back(with_badges(context, loaded, used));
    }
  }
  if (context.options.terse) return {};

  const std::string filter =
      context.arguments.empty() ? ":" : " Matching: " + printable(join(context.arguments, " or "));
  context.say(fmt::format("\nCurrently Loaded Modules{}\n", filter));
  context.say(active.empty() ? "  None found.\n" : numbered(active, context.width()));
  if (!used.empty()) context.say("\n  Where:\n");
  for (const Badge* badge : used) context.say(fmt::format("   {}:  {}\n", badge->letter, badge->meaning));
  if (!inactive.empty()) context.say("\nInactive Modules:\n" + numbered(inactive, context.width()));
  context.say("\n");
  return {};
}

}  // namespace muster::modules::verbs
