#include "solver/rule_facts.h"

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "base/text.h"
#include "solver/best_set.h"

namespace muster::solver {
namespace {

class RuleReader {
 public:
  RuleReader(Problem& problem, const Rules& rules) : problem_(problem), rules_(rules) {
    labels_.reserve(problem.units.size());
    for (const Unit& unit : problem.units) labels_.push_back(unit.label());
  }

  void add_facts() {
    for (UnitId unit = 0; unit < labels_.size(); ++unit) {
      for (const Rule* rule : rules_.set_off_by(labels_[unit])) apply(*rule, unit);
      if (problem_.units[unit].kind == Unit::Kind::kTarget) add_target(unit);
    }
    std::ranges::move(facts_, std::back_inserter(problem_.facts));
  }

 private:
  // The units of the pattern's thing that are inside, or outside, its versions.
  std::vector<Choice> units_of(const Pattern& pattern, bool inside) const {
    std::vector<Choice> found;
    for (UnitId unit = 0; unit < labels_.size(); ++unit) {
      const std::optional<std::string_view> version = rules_.version_as(pattern.name, labels_[unit]);
      // Nothing can be held against a module that has no version.
      if (!version || (version->empty() && pattern.limits_versions())) continue;
      if (pattern.allows(*version) == inside) found.push_back({.unit = unit});
    }
    return found;
  }

  std::vector<Choice> newest_first(const Pattern& pattern) const {
    std::vector<Choice> choices = units_of(pattern, true);
    const auto version = [&](const Choice& choice) { return *rules_.version_as(pattern.name, labels_[choice.unit]); };
    for (Choice& choice : choices) {
      choice.rank = std::ranges::count_if(
          choices, [&](const Choice& other) { return std::is_lt(compare_to_bound(version(choice), version(other))); });
    }
    std::ranges::stable_sort(choices, {}, &Choice::rank);
    return choices;
  }

  void add_need(Fact fact, const Pattern& pattern) {
    fact.kind = Fact::Kind::kNeeds;
    fact.choices = newest_first(pattern);
    for (UnitId unit = 0; unit < labels_.size() && pattern.limits_versions(); ++unit) {
      if (rules_.version_as(pattern.name, labels_[unit]) == "")
        fact.choices.push_back({.unit = unit, .rank = labels_.size()});
    }
    fact.verb += "needs";
    fact.wanted = in_words(pattern);
    fact.name = pattern.name;
    fact.pinned = pattern.limits_versions();
    facts_.push_back(std::move(fact));
  }

  void add_exclusion(Fact fact, std::string_view verb, std::vector<Choice> barred) {
    std::erase_if(barred, [&](const Choice& choice) { return choice.unit == fact.subject; });
    if (barred.empty()) return;
    fact.kind = Fact::Kind::kExcludes;
    fact.verb += verb;
    fact.choices = std::move(barred);
    facts_.push_back(std::move(fact));
  }

  bool is_own_build(UnitId unit, std::string_view thing) const {
    std::vector<std::string_view> signs;
    for (const Attribute& sign : rules_.own_builds) {
      if (equals_ignoring_case(sign.thing, thing)) signs.push_back(sign.value);
    }
    if (signs.empty()) return false;
    const auto is_a_sign = [&](std::string_view module) {
      return std::ranges::any_of(signs,
                                 [&](std::string_view sign) { return rules_.version_as(sign, module).has_value(); });
    };
    const std::vector<UnitId> beneath = with_their_needs(problem_, Members(labels_.size(), true), {unit});
    const Members is_beneath = problem_.members_of(beneath);
    // By name too, since what it asks for may be absent.
    const auto asks_for_a_sign = [&](const Fact& fact) {
      return fact.asks() && fact.subject && is_beneath[*fact.subject] && is_a_sign(fact.name);
    };
    return std::ranges::any_of(beneath, [&](UnitId other) { return is_a_sign(labels_[other]); }) ||
           std::ranges::any_of(problem_.facts, asks_for_a_sign);
  }

  static Fact fact_from(const Rule& rule, UnitId unit) {
    return {.subject = unit, .severity = rule.severity, .why = rule.why, .advice = rule.advice, .source = rule.source};
  }

  void add_clauses(const Rule& rule, const Fact& fact) {
    for (const Pattern& pattern : rule.needs) add_need(fact, pattern);
    for (const Pattern& pattern : rule.with)
      add_exclusion(fact, fmt::format("works only with {}, not", in_words(pattern)), units_of(pattern, false));
    for (const Pattern& pattern : rule.never) add_exclusion(fact, "cannot be used with", units_of(pattern, true));
  }

  void apply(const Rule& rule, UnitId unit) {
    // Of a site's own build, a rule for upstream's binaries says only how it differs.
    if (!rule.for_upstream || !is_own_build(unit, rule.when.name)) {
      add_clauses(rule, fact_from(rule, unit));
      return;
    }
    const Fact note{.subject = unit, .severity = Severity::kNote, .source = rule.source};
    for (const std::vector<Pattern>* patterns : {&rule.needs, &rule.with}) {
      for (const Pattern& pattern : *patterns) {
        add_exclusion(note, fmt::format("is the site's own build; upstream tested {}, not", in_words(pattern)),
                      units_of(pattern, false));
      }
    }
    add_clauses({.never = rule.never}, fact_from(rule, unit));
  }

  void add_target(UnitId unit) {
    const Unit& target = problem_.units[unit];
    for (const Pattern& pattern : rules_.find_target(target.name)->needs) add_need({.subject = unit}, pattern);
    if (!target.version.empty()) return;
    // The user has yet to pick a version, and learns which would not do.
    for (const Rule& rule : rules_.rules) {
      if (!rule.when.limits_versions() || !rules_.version_as(rule.when.name, target.name)) continue;
      Fact note = fact_from(rule, unit);
      note.severity = Severity::kNote;
      note.verb = in_words(rule.when).substr(rule.when.name.size() + 1) + ' ';
      add_clauses(rule, note);
    }
  }

  Problem& problem_;
  const Rules& rules_;
  std::vector<std::string> labels_;
  std::vector<Fact> facts_;  // Kept apart until the end, so that is_own_build() follows modulefiles alone.
};

void bar_unsuited(Problem& problem, UnitId place, const Gpu& gpu, UnitId unit, const Rule& rule) {
  const auto bar = [&](std::string verb, std::string why) {
    problem.add(Fact{.kind = Fact::Kind::kExcludes,
                     .subject = place,
                     .choices = {{.unit = unit}},
                     .verb = std::move(verb),
                     .severity = rule.severity,
                     .why = std::move(why),
                     .advice = rule.advice,
                     .source = rule.source});
  };
  if (!gpu.driver.empty() && std::is_lt(compare_to_bound(gpu.driver, rule.driver))) {
    bar(fmt::format("has NVIDIA driver {} on {}, too old for", gpu.driver, gpu.host),
        fmt::format("it needs {} or newer", rule.driver));
  }
  if (!gpu.capability.empty() && rule.capability && !rule.capability->contains(gpu.capability)) {
    bar(fmt::format("has GPUs of compute capability {} on {}, unknown to", gpu.capability, gpu.host),
        "it targets " + in_words(*rule.capability));
  }
}

// One GPU speaks for all with its driver or its capability.
std::vector<Gpu> distinct_traits(std::span<const Gpu> gpus) {
  std::vector<Gpu> traits;
  std::set<std::string> capabilities;
  const Gpu* oldest = nullptr;
  for (const Gpu& gpu : gpus) {
    if (capabilities.insert(gpu.capability).second) traits.push_back({.host = gpu.host, .capability = gpu.capability});
    if (gpu.driver.empty()) continue;
    if (oldest == nullptr || std::is_lt(compare_to_bound(gpu.driver, oldest->driver))) oldest = &gpu;
  }
  if (oldest != nullptr) traits.push_back({.host = oldest->host, .driver = oldest->driver});
  return traits;
}

}  // namespace

void add_rule_facts(Problem& problem, const Rules& rules) { RuleReader(problem, rules).add_facts(); }

void add_place(Problem& problem, const Rules& rules, const std::string& place, std::span<const Gpu> gpus) {
  const std::vector<Gpu> traits = distinct_traits(gpus);
  const UnitId id = problem.add(Unit{.name = place, .kind = Unit::Kind::kPlace});
  problem.add(Fact{.kind = Fact::Kind::kRequest, .choices = {{.unit = id}}, .wanted = place});
  for (UnitId unit = 0; unit < id; ++unit) {
    for (const Rule* rule : rules.set_off_by(problem.units[unit].label())) {
      for (const Gpu& gpu : traits) bar_unsuited(problem, id, gpu, unit, *rule);
    }
  }
}

}  // namespace muster::solver
