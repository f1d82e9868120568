#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "base/text.h"
#include "modules/listing/layout.h"
#include "modules/listing/search.h"
#include "modules/listing/spider_reports.h"
#include "modules/listing/survey.h"
#include "modules/listing/verbs.h"

namespace muster::modules::listing {
namespace {

std::vector<Offer> offers_where(const Survey& survey, const auto& is_wanted) {
  std::vector<Offer> chosen;
  std::ranges::copy_if(survey.offers(), std::back_inserter(chosen), is_wanted);
  return chosen;
}

std::vector<Offer> offers_called(const Survey& survey, std::string_view name) {
  return offers_where(survey, [&](const Offer& offer) {
    return name.starts_with(offer.name) && (offer.name == name || offer.full_name() == name);
  });
}

std::vector<std::string> names_in(Offers offers) {
  std::vector<std::string> names;
  for (const Offers named : by_name(offers)) names.emplace_back(named.front().name);
  return names;
}

std::unexpected<Error> not_found_by_spider(const Survey& survey, std::string_view term) {
  std::vector<std::string_view> names;
  for (const Offers named : by_name(survey.offers())) names.push_back(named.front().name);
  const std::string_view name = cut(term, '/').first;
  const auto near = std::ranges::find(names, name) != names.end() ? name : nearest(name, names);
  return fail(Errc::kNotFound, fmt::format("Unable to find: \"{}\"", printable(term)),
              near ? fmt::format("try `module spider {}`", printable(*near))
                   : "`module spider` lists every module, and `module keyword WORD` searches their descriptions");
}

// An exact name is reported alone; otherwise, every name that holds the term.
Result<> spider_for(Context& context, const Survey& survey, const std::string& term) {
  MUSTER_ASSIGN(const Search search, Search::of({&term, 1}, context.options.regexp));
  const std::vector<Offer> found = offers_where(
      survey, [&](const Offer& offer) { return search.finds(offer.name) || search.finds(offer.full_name()); });
  std::vector<Offer> exact;
  if (!context.options.regexp) exact = offers_called(survey, term);
  if (exact.empty() && found.empty()) exact = offers_called(survey, context.catalogue().resolve_alias(term));
  if (exact.empty() && found.empty()) return not_found_by_spider(survey, term);

  std::vector<std::string> similar;
  if (!exact.empty()) {
    similar = names_in(found);
    std::erase(similar, exact.front().name);
  }
  for (const Offers named : by_name(exact.empty() ? found : exact)) {
    if (by_version(named).size() == 1) {
      context.say(module_report(context, survey, named, similar));
    } else {
      context.say(context.options.terse ? terse_versions_report(named)
                                        : versions_report(named, similar, context.width()));
    }
  }
  return {};
}

void say_names(Context& context, std::string_view title, Offers offers) {
  const std::size_t width = context.width();
  if (context.options.terse) {
    context.say(terse_names_report(offers));
  } else {
    context.say(fmt::format("\n{0}{1}\n{0}{2}", plain_rule(width), title, names_report(offers, width)));
  }
}

// For each category in a "Category:" line, the full names of each name.
ByName<ByName<std::set<std::string>>> modules_by_category(const Survey& survey) {
  ByName<ByName<std::set<std::string>>> categories;
  for (const Offer& offer : survey.offers()) {
    if (offer.is_extension) continue;
    for (const std::string& name : split_list(offer.summary->whatis_for("Category"))) {
      categories[to_lower(name)][std::string(offer.name)].insert(offer.full_name());
    }
  }
  return categories;
}

}  // namespace

Result<> spider(Context& context) {
  const Survey survey(context);
  if (context.arguments.empty()) {
    std::vector<Offer> offers(survey.offers().begin(), survey.offers().end());
    if (context.options.no_extensions) std::erase_if(offers, [](const Offer& offer) { return offer.is_extension; });
    say_names(context, "All modules and extensions:", offers);
    return {};
  }
  for (const std::string& term : context.arguments) MUSTER_TRY(spider_for(context, survey, term));
  context.say("\n");
  return {};
}

Result<> keyword(Context& context) {
  MUSTER_ASSIGN(const Search search, Search::of(context.arguments, context.options.regexp));
  const Survey survey(context);
  const std::vector<Offer> found = offers_where(survey, [&](const Offer& offer) {
    if (search.is_empty()) return false;
    const auto holds_term = [&](std::string_view text) { return search.finds(text); };
    return holds_term(offer.name) ||
           (!offer.is_extension && std::ranges::any_of(offer.summary->whatis_lines(), holds_term));
  });
  const std::string terms = printable(join(context.arguments, "\", \""));
  say_names(context, fmt::format("{} match \"{}\"", found.empty() ? "No modules" : "These modules", terms), found);
  return {};
}

Result<> category(Context& context) {
  MUSTER_ASSIGN(const Search search, Search::of(context.arguments, context.options.regexp));
  std::string text;
  for (const auto& [title, modules] : modules_by_category(Survey(context))) {
    if (search.is_empty()) {
      text += printable(title) + '\n';
    } else if (search.finds(title)) {
      std::vector<Cell> cells;
      for (const auto& [name, versions] : modules) cells.push_back({name, fmt::format("({})", versions.size())});
      text += titled_rule(title, context.width()) + cells_in_columns(cells, context.width());
    }
  }
  context.say(text.empty() && !context.options.terse ? "No categories found.\n" : text);
  return {};
}

}  // namespace muster::modules::listing
