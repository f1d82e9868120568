#include "solver/reasons.h"

#include <algorithm>
#include <deque>
#include <limits>

#include "solver/sat.h"

namespace muster::solver {
namespace {

using FactIds = std::vector<FactId>;

constexpr std::size_t kMostGroups = 40;
constexpr std::size_t kMostReasonsForAGroup = 3;
constexpr std::size_t kMostGroupsInFull = 3;  // With more, one reason for each is enough to read.
constexpr std::size_t kOutOfReach = std::numeric_limits<std::size_t>::max();

FactIds joined(FactIds first, const FactIds& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// Of `suspects`, which contradict `given`, a part that still does and has none to spare. Later ones are dropped first.
FactIds shrink(Encoding& sat, const FactIds& given, FactIds suspects) {
  FactIds needed;
  const auto drop_the_blameless = [&] {
    std::erase_if(suspects, [&](FactId fact) { return !sat.blames(sat.switch_of(fact)); });
  };
  while (!suspects.empty()) {
    const FactId last = suspects.back();
    suspects.pop_back();
    if (sat.consistent(joined(joined(given, needed), suspects))) {
      needed.insert(needed.begin(), last);
    } else {
      drop_the_blameless();
    }
  }
  return needed;
}

// For each unit, how many needs lie between it and the requests.
std::vector<std::size_t> distances(const Problem& problem, const FactIds& requests) {
  const std::vector<FactIds> needs = problem.needs_by_unit();
  std::vector<std::size_t> distance(problem.units.size(), kOutOfReach);
  std::deque<FactId> queue(requests.begin(), requests.end());
  for (; !queue.empty(); queue.pop_front()) {
    const Fact& fact = problem.facts[queue.front()];
    for (const Choice& choice : fact.choices) {
      if (distance[choice.unit] != kOutOfReach) continue;
      distance[choice.unit] = fact.subject ? distance[*fact.subject] + 1 : 0;
      queue.insert(queue.end(), needs[choice.unit].begin(), needs[choice.unit].end());
    }
  }
  return distance;
}

// The facts that bear on these requests, in layers by their distance from them.
std::vector<FactIds> layers_around(const Problem& problem, const FactIds& requests) {
  const std::vector<std::size_t> distance = distances(problem, requests);
  std::vector<FactIds> layers;
  for (const FactId id : problem.binding_facts()) {
    const Fact& fact = problem.facts[id];
    std::size_t layer = fact.subject ? distance[*fact.subject] : kOutOfReach;
    if (fact.kind == Fact::Kind::kOnlyOne) {
      for (const Choice& choice : fact.choices) layer = std::min(layer, distance[choice.unit]);
    }
    if (layer == kOutOfReach) continue;
    if (layer >= layers.size()) layers.resize(layer + 1);
    layers[layer].push_back(id);
  }
  return layers;
}

// Looks no further from the requests than it must, which keeps the chains short.
std::optional<FactIds> nearest_contradiction(Encoding& sat, const FactIds& requests,
                                             const std::vector<FactIds>& layers) {
  FactIds suspects;
  for (std::size_t next = 0; sat.consistent(joined(requests, suspects)); ++next) {
    if (next == layers.size()) return std::nullopt;
    suspects = joined(std::move(suspects), layers[next]);
  }
  return shrink(sat, requests, std::move(suspects));
}

void add_reasons(const Problem& problem, Encoding& sat, const FactIds& requests, std::size_t most,
                 std::vector<Reason>& reasons) {
  std::vector<FactIds> layers = layers_around(problem, requests);
  for (std::size_t count = 0; count < most; ++count) {
    const std::optional<FactIds> facts = nearest_contradiction(sat, requests, layers);
    if (!facts) return;
    reasons.push_back({.requests = requests, .facts = *facts});
    // Requests that clash by themselves, as two versions of one name do, leave no more to say.
    if (std::ranges::none_of(*facts, [&](FactId id) { return problem.facts[id].subject.has_value(); })) return;
    // Another path to a module on this chain would be the same reason again.
    Members passed(problem.units.size());
    for (const FactId id : *facts) {
      if (const std::optional<UnitId> subject = problem.facts[id].subject) passed[*subject] = true;
    }
    for (FactIds& layer : layers) {
      std::erase_if(layer, [&](FactId id) {
        const std::optional<UnitId> subject = problem.facts[id].subject;
        return std::ranges::count(*facts, id) > 0 || (&layer != &layers.front() && subject && passed[*subject]);
      });
    }
  }
}

// The groups of requests that are not yet known to clash or to fit. It is the map of the MARCO algorithm (Liffiton,
// Previti, Malik and Marques-Silva, 2016).
class UntriedGroups {
 public:
  explicit UntriedGroups(FactIds requests) : requests_(std::move(requests)), sat_(requests_.size()) {}

  // One to which no request can be added.
  std::optional<FactIds> largest() {
    if (!sat_.possible({})) return std::nullopt;
    FactIds group;
    for (const FactId request : requests_) {
      group.push_back(request);
      if (!sat_.possible(literals(group, 1))) group.pop_back();
    }
    return group;
  }

  void never_all_of(const FactIds& group) { sat_.require(literals(group, -1)); }
  void always_one_of(const FactIds& group) { sat_.require(literals(group, 1)); }

 private:
  std::vector<Literal> literals(const FactIds& group, int sign) const {
    std::vector<Literal> found;
    found.reserve(group.size());
    for (const FactId request : group)
      found.push_back(sign * static_cast<Literal>(std::ranges::find(requests_, request) - requests_.begin() + 1));
    return found;
  }

  FactIds requests_;
  Sat sat_;
};

}  // namespace

Diagnosis diagnose(const Problem& problem) {
  const FactIds requests = problem.requests();
  FactIds background;
  std::ranges::set_difference(problem.binding_facts(), requests, std::back_inserter(background));

  Encoding sat(problem);
  Diagnosis diagnosis;
  std::vector<FactIds> clashes;
  UntriedGroups untried(requests);
  while (const std::optional<FactIds> group = untried.largest()) {
    diagnosis.complete = clashes.size() + diagnosis.requests_to_drop.size() < kMostGroups;
    if (!diagnosis.complete) break;
    if (sat.consistent(joined(background, *group))) {
      FactIds& others = diagnosis.requests_to_drop.emplace_back();
      std::ranges::set_difference(requests, *group, std::back_inserter(others));
      untried.always_one_of(others);
    } else {
      untried.never_all_of(clashes.emplace_back(shrink(sat, background, *group)));
    }
  }
  std::ranges::sort(clashes);
  const std::size_t most = clashes.size() <= kMostGroupsInFull ? kMostReasonsForAGroup : 1;
  for (const FactIds& clash : clashes) add_reasons(problem, sat, clash, most, diagnosis.reasons);
  std::ranges::stable_sort(diagnosis.requests_to_drop, {}, &FactIds::size);
  return diagnosis;
}

}  // namespace muster::solver
