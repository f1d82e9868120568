#include "solver/wording.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/text.h"

namespace muster::solver {
namespace {

constexpr std::size_t kMostNamedChoices = 6;

std::string in_brackets(std::string_view remark) { return remark.empty() ? "" : fmt::format(" ({})", remark); }

std::string name_choices(const Problem& problem, const Fact& fact, const Members& among, std::string_view last) {
  std::vector<std::string> labels;
  for (const Choice& choice : fact.choices) {
    const std::string label = problem.units[choice.unit].label();
    if (among[choice.unit] && std::ranges::count(labels, label) == 0) labels.push_back(label);
  }
  return labels.size() > kMostNamedChoices ? some_of(labels) : listed(labels, last);
}

// Tells a reason from its requests outwards, and carries a line on for as long as one fact leads to just one other.
class Teller {
 public:
  Teller(const Problem& problem, const Reason& reason)
      : problem_(problem), requests_(reason.requests), untold_(reason.facts), in_play_(problem.units.size()) {
    for (const std::vector<FactId>* ids : {&reason.requests, &reason.facts}) {
      for (const FactId id : *ids) {
        if (!problem.facts[id].asks()) continue;
        for (const Choice& choice : problem.facts[id].choices) in_play_[choice.unit] = true;
      }
    }
  }

  std::vector<std::string> tell() {
    std::ranges::stable_partition(untold_, [&](FactId id) { return problem_.facts[id].asks(); });
    for (const FactId id : requests_) tell_request(problem_.facts[id]);
    for (const FactId id : untold_)
      lines_.push_back(fmt::format("only one {} can be loaded", problem_.facts[id].wanted));
    return std::move(lines_);
  }

 private:
  std::string choices(const Fact& fact) const { return name_choices(problem_, fact, in_play_, "or"); }

  void tell_request(const Fact& request) {
    if (request.choices.empty()) {
      lines_.push_back(fmt::format("no module is {}{}", request.wanted, in_brackets(request.why)));
    } else if (choices(request) == request.wanted) {
      tell_about_choices(request);
    } else {
      const std::string_view is = request.choices.size() == 1 ? "can only be" : "can be";
      carry_on(fmt::format("{} {} {}", request.wanted, is, choices(request)), request);
    }
  }

  std::string predicate(const Fact& fact) const {
    std::string text = fact.verb;
    if (fact.kind == Fact::Kind::kExcludes) {
      text += ' ' + choices(fact);
    } else if (fact.asks()) {
      text += ' ' + fact.wanted;
      if (fact.choices.empty()) text += ", which is not installed";
      if (!fact.choices.empty() && choices(fact) != fact.wanted) text += ", that is " + choices(fact);
    }
    return text + in_brackets(fact.why);
  }

  const Fact* take_fact_about(UnitId unit) {
    const auto found = std::ranges::find_if(untold_, [&](FactId id) { return problem_.facts[id].subject == unit; });
    if (found == untold_.end()) return nullptr;
    const Fact* fact = &problem_.facts[*found];
    untold_.erase(found);
    return fact;
  }

  void carry_on(std::string line, const Fact& fact) {
    const Fact* next = fact.asks() && fact.choices.size() == 1 ? take_fact_about(fact.choices.front().unit) : nullptr;
    if (next != nullptr) {
      carry_on(fmt::format("{}, which {}", line, predicate(*next)), *next);
    } else {
      lines_.push_back(std::move(line));
    }
    if (fact.asks()) tell_about_choices(fact);
  }

  void tell_about_choices(const Fact& fact) {
    for (const Choice& choice : fact.choices) {
      while (const Fact* next = take_fact_about(choice.unit))
        carry_on(fmt::format("{} {}", problem_.units[choice.unit].label(), predicate(*next)), *next);
    }
  }

  const Problem& problem_;
  std::vector<FactId> requests_;
  std::vector<FactId> untold_;
  Members in_play_;
  std::vector<std::string> lines_;
};

std::string what_is_there_instead(const Problem& problem, const Fact& fact, const Members& members) {
  for (UnitId unit = 0; unit < members.size(); ++unit) {
    if (members[unit] && problem.units[unit].name == fact.name)
      return problem.units[unit].label() + " is there instead";
  }
  return "that is not loaded";
}

// What the rules say about the present versions that they bar.
std::string advice_on(const Problem& problem, const Diagnosis& diagnosis, const Fact& need) {
  const auto is_a_choice = [&](const Choice& barred) {
    return std::ranges::count(need.choices, barred.unit, &Choice::unit) > 0;
  };
  for (const Reason& reason : diagnosis.reasons) {
    for (const FactId id : reason.facts) {
      const Fact& fact = problem.facts[id];
      if (fact.kind != Fact::Kind::kExcludes || std::ranges::none_of(fact.choices, is_a_choice)) continue;
      if (!fact.advice.empty()) return fact.advice;
    }
  }
  return "";
}

}  // namespace

std::string listed(std::span<const std::string> words, std::string_view last) {
  if (words.size() < 2) return join(words, "");
  return fmt::format("{} {} {}", join(words.first(words.size() - 1), ", "), last, words.back());
}

std::vector<std::string> labels_of(const Problem& problem, std::span<const UnitId> units) {
  std::vector<std::string> labels;
  for (const UnitId unit : units) {
    if (problem.units[unit].is_module()) labels.push_back(problem.units[unit].label());
  }
  return labels;
}

std::vector<std::string> wanted_by(const Problem& problem, std::span<const FactId> requests) {
  std::vector<std::string> wanted;
  for (const FactId id : requests) wanted.push_back(problem.facts[id].wanted);
  return wanted;
}

std::string headline(const Problem& problem, const Reason& reason) {
  return listed(wanted_by(problem, reason.requests)) +
         (reason.requests.size() == 1 ? " cannot be had" : " cannot go together");
}

std::vector<std::string> chains(const Problem& problem, const Reason& reason) { return Teller(problem, reason).tell(); }

std::string complaint(const Problem& problem, FactId id, const Members& members) {
  const Fact& fact = problem.facts[id];
  if (fact.kind == Fact::Kind::kOnlyOne)
    return fmt::format("only one {} can be loaded, not {}", fact.wanted, name_choices(problem, fact, members, "and"));
  std::string text = fmt::format("{} {}", fact.subject ? problem.units[*fact.subject].label() : "the user", fact.verb);
  if (fact.asks()) text += fmt::format(" {}, but {}", fact.wanted, what_is_there_instead(problem, fact, members));
  if (fact.kind == Fact::Kind::kExcludes) text += ' ' + name_choices(problem, fact, members, "and");
  text += in_brackets(fact.why);
  return fact.advice.empty() ? text : fmt::format("{}; {}", text, fact.advice);
}

std::vector<std::string> shopping_list(const Problem& problem, const Diagnosis& diagnosis,
                                       std::span<const Install> installs) {
  std::vector<std::string> lines;
  for (const Install& install : installs) {
    const Fact& need = problem.facts[install.fact];
    std::string line = need.wanted;
    if (!need.choices.empty()) {
      const std::string& name = need.name.empty() ? need.wanted : need.name;
      line = install.built_for.empty()
                 ? "another version or build of " + name
                 : fmt::format("{} built for {}", name, listed(labels_of(problem, install.built_for)));
      line += in_brackets(advice_on(problem, diagnosis, need));
    }
    if (std::ranges::count(lines, line) == 0) lines.push_back(std::move(line));
  }
  return lines;
}

}  // namespace muster::solver
