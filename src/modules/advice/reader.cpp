#include "modules/advice/reader.h"

#include <algorithm>
#include <set>

namespace muster::modules {

const Result<Facts>& Reader::facts_of(const Module& module) {
  if (const auto known = by_file_.find(module.file); known != by_file_.end()) return known->second;
  Facts so_far;
  Result<Facts>& facts =
      by_file_.emplace(module.file, read_facts(module, environment_, catalogue_, ReadAs::kLoad, &so_far)).first->second;
  // A file may fail only for want of a variable that one of its dependencies sets.
  while (!facts && borrow_variables(so_far)) {
    so_far = {};
    facts = read_facts(module, environment_, catalogue_, ReadAs::kLoad, &so_far);
  }
  return facts;
}

bool Reader::insists_on(const Edge& edge, const Module& module, std::span<const Module> company) {
  const Result<Facts> facts = read_facts_among(company, module, environment_, catalogue_);
  return !facts || std::ranges::count(facts->edges, edge) > 0;
}

bool Reader::borrow_variables(const Facts& so_far) {
  std::vector<std::string> unset = so_far.variables_read;
  std::erase_if(unset, [&](const std::string& name) { return environment_.get(name).has_value(); });
  if (unset.empty()) return false;
  std::set<std::string> seen;
  std::vector<Edge> edges = so_far.edges;
  while (!edges.empty()) {
    const Edge edge = std::move(edges.back());
    edges.pop_back();
    const std::optional<Module> other = catalogue_.find(edge.targets.front());
    if (!other || edge.relation == Relation::kConflict || !seen.insert(other->file).second) continue;
    const Result<Facts>& facts = facts_of(*other);
    if (!facts) continue;
    take_variables_of(*facts);
    edges.insert(edges.end(), facts->edges.begin(), facts->edges.end());
  }
  return std::ranges::any_of(unset, [&](const std::string& name) { return environment_.get(name).has_value(); });
}

void Reader::take_variables_of(const Facts& facts) {
  for (const auto& [name, value] : facts.variables) environment_.set(name, value);
}

bool brings_in(Relation relation) {
  return relation != Relation::kPrereq && relation != Relation::kPrereqAny && relation != Relation::kConflict &&
         relation != Relation::kUnload;
}

bool is_counted(Relation relation) { return relation == Relation::kDependsOn || relation == Relation::kDependsOnAny; }

std::vector<std::string> standing_roots(const Session& session) {
  std::vector<std::string> roots = module_roots(session.environment());
  std::erase_if(roots, [&](const std::string& root) {
    return std::ranges::any_of(session.modules(), [&](const Loaded& loaded) {
      return loaded.module.root != root && std::ranges::count(loaded.module_paths, root) > 0;
    });
  });
  return roots;
}

}  // namespace muster::modules
