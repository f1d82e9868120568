// What a module picker needs, by way of muster-module.

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "base/text.h"
#include "web/api/call.h"
#include "web/api/programs.h"
#include "web/api/values.h"

namespace muster::web::api {
namespace {

// The engine's report, which it prints as it is for the shell "text".
Result<Finished> ask_module_engine(std::vector<std::string> words) {
  MUSTER_ASSIGN(Shell shell, login_shell(Freshness::kRecent));
  words.insert(words.begin(), {"muster-module", "text", "--redirect"});
  return run_command({.words = std::move(words), .variables = std::move(shell.variables)}, "", kCommandPatience);
}

// A name that has versions gets a line of its own, "gcc/", before them. Names and versions may both have slashes.
Json modules_json(std::string_view listing) {
  std::map<std::pair<std::string, std::string_view>, std::vector<std::string_view>> by_name;
  std::set<std::string_view> names;
  for (const std::string_view line : split(trim(listing), '\n')) {
    if (line.ends_with('/')) {
      names.insert(line.substr(0, line.size() - 1));
      continue;
    }
    std::size_t end = line.rfind('/');
    while (end != std::string_view::npos && !names.contains(line.substr(0, end))) end = line.substr(0, end).rfind('/');
    const std::string_view name = line.substr(0, end);
    std::vector<std::string_view>& versions = by_name[{to_lower(name), name}];
    if (name != line) versions.push_back(line.substr(end + 1));
  }
  Json modules = Json::array();
  for (const auto& [key, versions] : by_name) modules.push_back({{"name", key.second}, {"versions", versions}});
  return modules;
}

Result<> list_modules(Call& call) {
  // Unlike avail, spider also finds what a hierarchy hides until other modules are loaded.
  MUSTER_ASSIGN(const Finished modules, ask_module_engine({"--terse", "--no-extensions", "spider"}));
  MUSTER_ASSIGN(const Finished recipes, ask_module_engine({"--terse", "recipes"}));
  if (modules.status != 0) return failure_in(modules.complaint, Errc::kSystem);
  return call.reply({{"modules", modules_json(modules.output)}, {"recipes", split(trim(recipes.output), '\n')}});
}

Result<> solve_modules(Call& call) {
  MUSTER_ASSIGN(const Json body, call.body({"modules", "partition", "swaps"}));
  MUSTER_ASSIGN(const std::vector<std::string> modules, words_member(body, "modules"));
  MUSTER_ASSIGN(const std::vector<std::string> swaps, words_member(body, "swaps"));
  MUSTER_ASSIGN(const std::string partition, word_member(body, "partition"));
  MUSTER_ASSIGN(std::vector<std::string> words, solver_arguments(modules, swaps));
  words.insert(words.begin(), {"solve", "--json"});
  if (!partition.empty()) words.push_back("--partition=" + partition);
  MUSTER_ASSIGN(Finished done, ask_module_engine(std::move(words)));
  if (!Json::accept(done.output)) return failure_in(done.complaint, Errc::kBadValue);
  return call.exchange().reply(typed_response("application/json", std::move(done.output)));
}

constexpr auto kModuleRoutes = std::to_array<Route>({
    {"GET", "/modules", list_modules},
    {"POST", "/modules/solve", solve_modules},
});

}  // namespace

std::span<const Route> module_routes() { return kModuleRoutes; }

}  // namespace muster::web::api
