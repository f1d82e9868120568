#include "modules/facts.h"

#include <algorithm>

#include "base/text.h"
#include "modules/counted_path.h"
#include "modules/inspection.h"

namespace muster::modules {
namespace {

Relation relation_of(Act act) {
  switch (act) {
    case Act::kLoad: return Relation::kLoad;
    case Act::kTryLoad: return Relation::kTryLoad;
    case Act::kAlwaysLoad: return Relation::kAlwaysLoad;
    case Act::kLoadAny: return Relation::kLoadAny;
    case Act::kDependsOn: return Relation::kDependsOn;
    case Act::kDependsOnAny: return Relation::kDependsOnAny;
    case Act::kPrereq: return Relation::kPrereq;
    case Act::kPrereqAny: return Relation::kPrereqAny;
    case Act::kConflict: return Relation::kConflict;
    default: return Relation::kUnload;
  }
}

void add_edges(Facts& facts, const Action& action) {
  const Relation relation = relation_of(action.act);
  if (relation == Relation::kLoadAny || relation == Relation::kDependsOnAny || relation == Relation::kPrereqAny) {
    if (!action.requests.empty()) facts.edges.push_back({relation, action.requests, action.line});
    return;
  }
  for (const Request& request : action.requests) facts.edges.push_back({relation, {request}, action.line});
}

void add_path_entries(Facts& facts, const Action& action) {
  const std::string& name = action.words[0];
  std::vector<std::string>& entries = name == "MODULEPATH" ? facts.module_paths : facts.paths[name];
  if (action.delimiter() != ":") {
    entries.push_back(action.words[1]);
    return;
  }
  for (const std::string_view entry : split(action.words[1], ':')) {
    if (entry.empty()) continue;
    entries.push_back(tidy_path(entry));
    if (name == "MODULEPATH" && action.act == Act::kAppendPath) facts.appended_paths.push_back(entries.back());
  }
}

void add_fact(Facts& facts, const Action& action) {
  switch (action.act) {
    case Act::kSetenv:
    case Act::kPushenv:
      if (action.words.size() > 1) facts.variables[action.words[0]] = action.words[1];
      break;
    case Act::kPrependPath:
    case Act::kAppendPath: add_path_entries(facts, action); break;
    case Act::kFamily: facts.families.push_back(action.words[0]); break;
    case Act::kAddProperty:
    case Act::kRemoveProperty: change_properties(facts.properties, action); break;
    case Act::kExtensions:
      std::ranges::move(split_list(join(action.words, ",")), std::back_inserter(facts.extensions));
      break;
    case Act::kError: facts.refusal = trim(join(action.words, " ")); break;
    case Act::kWhatis: facts.whatis.push_back(join(action.words, " ")); break;
    case Act::kHelp: facts.help.append(facts.help.empty() ? "" : "\n").append(join(action.words, "")); break;
    default:
      if (takes_modules(action.act)) add_edges(facts, action);
  }
}

Result<Facts> facts_with(std::span<const Loaded> loaded, const Module& module, const Environment& environment,
                         Catalogue& catalogue, ReadAs mode, Facts* so_far) {
  const Subject subject{.module = module,
                        .asked = module.full_name(),
                        .mode = mode == ReadAs::kSpider ? Mode::kSpider : Mode::kLoad,
                        .has_effects = false};
  Inspected inspected = inspect(subject, environment, catalogue, loaded);
  Facts facts{.files_read = std::move(inspected.files_read), .variables_read = std::move(inspected.variables_read)};
  for (const Action& action : inspected.actions) {
    if (action.applies_in("load")) add_fact(facts, action);
  }
  if (inspected.ending == Ending::kDeclined && facts.refusal.empty()) facts.refusal = "its modulefile breaks off";
  for (std::vector<std::string>* folders : {&facts.module_paths, &facts.appended_paths}) {
    for (std::string& folder : *folders) folder = with_home(folder, environment.value("HOME"));
  }
  if (inspected.ending) return facts;
  if (so_far) *so_far = std::move(facts);
  return std::unexpected(inspected.ending.error());
}

}  // namespace

Result<Facts> read_facts(const Module& module, const Environment& environment, Catalogue& catalogue, ReadAs mode,
                         Facts* so_far) {
  return facts_with({}, module, environment, catalogue, mode, so_far);
}

Result<Facts> read_facts_among(std::span<const Module> company, const Module& module, const Environment& environment,
                               Catalogue& catalogue) {
  std::vector<Loaded> loaded;
  for (const Module& other : company) {
    if (other != module) loaded.push_back({.module = other, .asked = other.full_name()});
  }
  return facts_with(loaded, module, environment, catalogue, ReadAs::kLoad, nullptr);
}

}  // namespace muster::modules
