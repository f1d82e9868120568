#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace muster::solver {

// Places in Problem::units and Problem::facts.
using UnitId = std::size_t;
using FactId = std::size_t;

// Something that a set holds or lacks.
struct Unit {
  enum class Kind : std::uint8_t {
    kModule,
    kTarget,  // What the user will compile, such as Horovod.
    kPlace,   // Where it will run.
  };

  std::string name;
  std::string version{};
  Kind kind = Kind::kModule;

  [[nodiscard]] std::string label() const { return version.empty() ? name : name + '/' + version; }
  [[nodiscard]] bool is_module() const { return kind == Kind::kModule; }
};

struct Choice {
  UnitId unit{};
  std::size_t rank = 0;     // Lower is better. Among equals, the one that brings in less wins.
  bool substitute = false;  // Not what was asked for, but allowed by a swap.
};

enum class Severity : std::uint8_t { kError, kWarning, kNote };

// One statement about which units go together. Only errors bind the solver.
struct Fact {
  enum class Kind : std::uint8_t {
    kRequest,   // One of the choices is in the set.
    kLoads,     // With the subject comes one of the choices: its modulefile loads it.
    kNeeds,     // The same, but somebody else has to load it first.
    kExcludes,  // With the subject comes none of the choices.
    kUnusable,  // The subject is not in the set.
    kOnlyOne,   // At most one of the choices is.
  };

  Kind kind{};
  std::optional<UnitId> subject{};
  std::vector<Choice> choices{};  // By rank.
  std::string verb{};             // "loads", "conflicts with"
  std::string wanted{};           // "CUDA 10.0", "NCCL"; for kOnlyOne, "version of CUDA"
  std::string name{};             // The one module name that is wanted, if there is one.
  bool pinned = false;            // Whether it asks for particular versions.
  Severity severity = Severity::kError;
  std::string why{};
  std::string advice{};
  std::string source{};  // A file and line, or the address of a document.

  [[nodiscard]] bool asks() const { return kind == Kind::kRequest || kind == Kind::kLoads || kind == Kind::kNeeds; }
  [[nodiscard]] bool binds() const { return severity == Severity::kError; }
};

// For each unit, whether it is in the set.
using Members = std::vector<bool>;

struct Problem {
  std::vector<Unit> units;
  std::vector<Fact> facts;    // Earlier requests get the newer versions.
  std::vector<UnitId> keeps;  // To hold on to where the requests allow it, most wanted first.

  UnitId add(Unit unit);
  FactId add(Fact fact);

  [[nodiscard]] std::vector<FactId> requests() const;
  [[nodiscard]] std::vector<FactId> binding_facts() const;

  // For each unit, the binding facts by which it asks for others.
  [[nodiscard]] std::vector<std::vector<FactId>> needs_by_unit() const;

  [[nodiscard]] Members members_of(const std::vector<UnitId>& set) const;
};

// Adds, for each module name with several versions, the fact that a set holds only one.
void allow_one_version_each(Problem& problem);

// Lets any other module of the fact's name stand in for those that it asks for. False if there is none.
bool allow_substitutes(Problem& problem, FactId id);

[[nodiscard]] bool holds(const Fact& fact, const Members& members);

// The best of the fact's choices that is in the set, or null.
[[nodiscard]] const Choice* supplier(const Fact& fact, const Members& members);

// The facts of any severity that the set breaks.
[[nodiscard]] std::vector<FactId> broken_facts(const Problem& problem, const Members& members);

// Those that it keeps only through a substitute.
[[nodiscard]] std::vector<FactId> waived_facts(const Problem& problem, const Members& members);

}  // namespace muster::solver
