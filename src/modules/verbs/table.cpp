#include "modules/verbs/table.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "modules/advice/verbs.h"
#include "modules/listing/verbs.h"
#include "modules/recipes/verbs.h"
#include "modules/verbs/verbs.h"

namespace muster::modules {
namespace {

// In the order of the usage text.
constexpr auto kVerbs = std::to_array<Verb>({
    {"load", "add lo loa", verbs::load, "NAME...", "load modules"},
    {"try-load", "try-add try_load", verbs::try_load, "NAME...", "load those that exist"},
    {"load-any", "load_any add-any", verbs::load_any, "NAME...", "load the first that exists"},
    {"unload", "rm del delete remove erase unlo", verbs::unload, "NAME...", "unload modules"},
    {"swap", "sw switch", verbs::swap, "[OLD] NEW", "unload one module and load another"},
    {"purge", "", verbs::purge, "", "unload all but sticky modules"},
    {"reset", "", verbs::reset, "", "go back to the site's default modules"},
    {"update", "reload", verbs::update, "", "load all loaded modules again"},
    {"refresh", "", verbs::refresh, "", "define the loaded modules' aliases and functions again"},
    {"use", "", verbs::use, "FOLDER...", "add to MODULEPATH"},
    {"unuse", "", verbs::unuse, "FOLDER...", "remove from MODULEPATH"},
    {"list", "li", verbs::list, "[TEXT]...", "list loaded modules"},
    {"tablelist", "", verbs::table_list, "", ""},
    {"avail", "av available", listing::avail, "[TEXT]...", "list the modules that can be loaded now"},
    {"overview", "ov", listing::overview, "[TEXT]...", "count the versions of each of those"},
    {"spider", "", listing::spider, "[NAME]...", "find any module, and what to load before it"},
    {"keyword", "key apropos search", listing::keyword, "WORD...", "search names and descriptions"},
    {"category", "cat", listing::category, "[TEXT]...", "list categories, or the modules in some"},
    {"show", "display", verbs::show, "NAME...", "print what loading would do"},
    {"help", "", verbs::help, "[NAME]...", "print a module's help, or this text"},
    {"whatis", "wh", verbs::whatis, "NAME...", "print a module's short description"},
    {"is-loaded", "isloaded is_loaded", verbs::is_loaded, "NAME...", "succeed if all are loaded"},
    {"is-avail", "isavail is_avail", verbs::is_avail, "NAME...", "succeed if all can be found"},
    {"save", "s setdefault sd", verbs::save, "[COLLECTION]", "keep the loaded modules as a collection"},
    {"restore", "r getdefault gd", verbs::restore, "[COLLECTION]", "load a collection in place of what is loaded"},
    {"savelist", "sl listdefault", verbs::savelist, "", "list collections"},
    {"describe", "mcc", verbs::describe_collection, "[COLLECTION]", "list a collection's modules"},
    {"disable", "", verbs::disable, "COLLECTION...", "set collections aside"},
    {"solve", "", verbs::solve, "NAME...", "find a consistent set and print its load line"},
    {"doctor", "", verbs::doctor, "", "check that the loaded modules fit together"},
    {"why", "", verbs::why, "NAME...", "say what pulled a module in"},
    {"export", "", verbs::export_recipe, "[RECIPE]", "write the loaded modules as a recipe, for `restore`"},
    {"recipes", "", verbs::recipes, "", "list recipes"},
    {"version", "", verbs::print_version, "", ""},
});

}  // namespace

std::span<const Verb> all_verbs() { return kVerbs; }

const Verb* find_verb(std::string_view name) {
  for (const Verb& verb : kVerbs) {
    const auto others = split(verb.other_names, ' ');
    if (verb.name == name || std::ranges::find(others, name) != others.end()) return &verb;
  }
  return nullptr;
}

}  // namespace muster::modules
