#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "base/text.h"
#include "modules/listing/available.h"
#include "modules/listing/index.h"
#include "modules/listing/layout.h"
#include "modules/listing/marks.h"
#include "modules/listing/verbs.h"
#include "modules/recipes/shelf.h"

namespace muster::modules::listing {
namespace {

constexpr std::string_view kNothingFound = "No module(s) or extension(s) found!\n";

// For each full name, the symbolic versions that lead to it: "gcc/stable".
ByName<std::vector<std::string>> symbols_by_target(Catalogue& catalogue) {
  ByName<std::vector<std::string>> symbols;
  for (const auto& [symbol, target] : catalogue.symbolic_versions()) {
    if (!symbol.ends_with("/default")) symbols[catalogue.resolve_alias(target)].push_back(symbol);
  }
  return symbols;
}

ByName<std::string> aliases_found(Catalogue& catalogue, const Search& search) {
  ByName<std::string> aliases = catalogue.aliases();
  for (auto& [alias, target] : aliases) target = catalogue.resolve_alias(target);
  std::erase_if(aliases, [&](const auto& alias) { return !search.finds(alias.first) && !search.finds(alias.second); });
  return aliases;
}

// Scripts read this, so it runs no modulefile and holds nothing that Lmod's does not.
std::string terse_avail(const Context& context, const Search& search) {
  std::string text;
  const auto add_line = [&](std::string_view line) { text.append(printable(line)) += '\n'; };
  const std::vector<IndexedFolder> folders = folders_on_path(context.session, context.options.ignore_cache);
  for (const auto& [alias, target] : aliases_found(context.catalogue(), search)) {
    add_line(fmt::format("{}(@{})", alias, target));
  }
  const auto symbols = symbols_by_target(context.catalogue());
  const bool with_folders = search.is_empty() && !context.options.defaults_only;
  for (const IndexedFolder& folder : folders) {
    const std::vector<std::size_t> listed = listed_in(folder, context, search);
    if (!listed.empty()) add_line(folder.root() + ':');
    std::string_view last_name;
    for (const std::size_t place : listed) {
      const Module& module = folder.modules()[place];
      if (with_folders && !module.version.empty() && module.name != last_name) add_line(module.name + '/');
      last_name = module.version.empty() ? std::string_view() : module.name;
      const std::string full_name = module.full_name();
      if (const auto found = symbols.find(full_name); found != symbols.end()) {
        for (const std::string& symbol : found->second) add_line(fmt::format("{}(@{})", symbol, full_name));
      }
      add_line(full_name);
    }
  }
  return text;
}

class AvailReport {
 public:
  AvailReport(Context& context, const Search& search) : context_(context), search_(search) {}

  std::string write() && {
    add_aliases();
    for (const IndexedFolder& folder : folders_) add_folder(folder);
    add_extensions();
    add_recipes();
    if (text_.empty()) text_ = kNothingFound;
    if (!context_.options.quiet) add_legend();
    return std::move(text_);
  }

 private:
  void add_section(std::string_view title, std::span<const Cell> cells) {
    if (!cells.empty()) text_ += titled_rule(title, width_) + cells_in_columns(cells, width_);
  }

  void add_aliases() {
    std::vector<Cell> cells;
    for (const auto& [alias, target] : aliases_found(context_.catalogue(), search_)) {
      cells.push_back({alias, "-> " + target});
    }
    add_section("Global Aliases", cells);
  }

  void add_folder(const IndexedFolder& folder) {
    const std::vector<Summary> summaries = summaries_in(context_, folder);
    std::vector<Cell> cells;
    for (const std::size_t place : listed_in(folder, context_, search_)) {
      const Module& module = folder.modules()[place];
      cells.push_back({module.full_name(), marks_of(module, summaries[place])});
    }
    add_section(folder.root(), cells);
    for (const std::size_t place : listed_in(folder, context_, Search())) {
      for (const std::string& extension : summaries[place].extensions) {
        if (search_.finds(extension)) extensions_.emplace(cut(extension, '/').first);
      }
    }
  }

  void add_extensions() {
    if (context_.options.no_extensions || !context_.environment().is_on("LMOD_AVAIL_EXTENSIONS", true)) return;
    std::vector<Cell> cells;
    cells.reserve(extensions_.size());
    for (const std::string& name : extensions_) cells.push_back({name, fmt::format("({})", use(kExtensionMark))});
    add_section("Extensions", cells);
  }

  void add_recipes() {
    std::vector<Cell> cells;
    for (const ShelvedRecipe& recipe : list_recipes(context_.environment())) {
      if (search_.finds(recipe.name)) cells.push_back({recipe.name, recipe.description});
    }
    if (!cells.empty()) text_ += titled_rule("Recipes, for `module restore`", width_) + cells_in_columns(cells, 0);
  }

  void add_legend() {
    if (!legend_.empty()) text_ += "\n  Where:\n";
    for (const Mark& mark : legend_) text_ += fmt::format("   {}:  {}\n", mark.letter, mark.meaning);
    text_ += "\n`module spider NAME` also finds what needs other modules loaded first.\n";
    text_ += "`module keyword WORD` searches the descriptions.\n";
  }

  std::string marks_of(const Module& module, const Summary& summary) {
    std::vector<std::string> marks;
    marks.reserve(summary.properties.size());
    for (const std::string& property : summary.properties) marks.push_back(use(mark_for_property(property)));
    if (is_loaded(module)) marks.push_back(use(kLoadedMark));
    if (context_.catalogue().is_hidden(module)) marks.push_back(use(kHiddenMark));
    std::vector<std::string> names;
    if (!context_.options.defaults_only && is_default_of_several(module)) names.push_back(use(kDefaultMark));
    if (const auto found = symbols_.find(module.full_name()); found != symbols_.end()) {
      for (const std::string& symbol : found->second) names.push_back(symbol.substr(symbol.rfind('/') + 1));
    }
    if (!names.empty()) marks.push_back(join(names, ":"));
    return marks.empty() ? "" : fmt::format("({})", join(marks, ","));
  }

  bool is_loaded(const Module& module) const {
    return std::ranges::any_of(context_.session.modules(), [&](const Loaded& loaded) {
      return loaded.is_active() && loaded.module.file == module.file;
    });
  }

  bool is_default_of_several(const Module& module) {
    if (!defaults_.include(module)) return false;
    Catalogue& catalogue = context_.catalogue();
    const auto is_shown = [&](const Module& other) { return shows_hidden(context_) || !catalogue.is_hidden(other); };
    return std::ranges::count_if(catalogue.versions_of(module.name), is_shown) > 1;
  }

  // Its letter; the legend will explain it.
  std::string use(Mark mark) {
    if (!mark.meaning.empty()) legend_.insert(mark);
    return std::string(mark.letter);
  }

  Context& context_;
  const Search& search_;
  std::size_t width_ = context_.width();
  std::vector<IndexedFolder> folders_ = folders_on_path(context_.session, context_.options.ignore_cache);
  ByName<std::vector<std::string>> symbols_ = symbols_by_target(context_.catalogue());
  Defaults defaults_{context_.catalogue()};
  std::set<std::string> extensions_;
  std::set<Mark> legend_;
  std::string text_;
};

Result<> require_module_path(const Context& context) {
  if (!module_roots(context.environment()).empty()) return {};
  return fail(Errc::kNotFound, "MODULEPATH is not set", "name a folder of modulefiles with `module use FOLDER`");
}

}  // namespace

Result<> avail(Context& context) {
  MUSTER_TRY(require_module_path(context));
  MUSTER_ASSIGN(const Search search, Search::of(context.arguments, context.options.regexp));
  context.say(context.options.terse ? terse_avail(context, search) : AvailReport(context, search).write());
  return {};
}

Result<> overview(Context& context) {
  MUSTER_TRY(require_module_path(context));
  MUSTER_ASSIGN(const Search search, Search::of(context.arguments, context.options.regexp));
  std::string text;
  for (const IndexedFolder& folder : folders_on_path(context.session, context.options.ignore_cache)) {
    std::vector<Cell> cells;
    std::size_t count = 0;
    for (const std::size_t place : listed_in(folder, context, search)) {
      const std::string& name = folder.modules()[place].name;
      if (cells.empty() || cells.back().name != name) {
        cells.push_back({name, ""});
        count = 0;
      }
      cells.back().marks = fmt::format("({})", ++count);
    }
    if (!cells.empty()) text += titled_rule(folder.root(), context.width()) + cells_in_columns(cells, context.width());
  }
  context.say(text.empty() ? kNothingFound : text);
  return {};
}

}  // namespace muster::modules::listing
