#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "solver/pattern.h"
#include "solver/problem.h"

// What modulefiles do not say. Rules speak of things, such as TensorFlow, which a site's modules may call otherwise.
namespace muster::solver {

struct Rule {
  Pattern when;
  std::vector<Pattern> needs{};  // Must be in the set.
  std::vector<Pattern> with{};   // If it is in the set, then in one of these versions.
  std::vector<Pattern> never{};
  std::string driver{};              // The lowest NVIDIA driver.
  std::optional<Span> capability{};  // The compute capabilities that it targets.
  bool for_upstream = false;         // Its `needs` and `with` do not bind a site's own build.
  Severity severity = Severity::kError;
  std::string why{};
  std::string advice{};
  std::string source{};
};

// One name that belongs to a thing.
struct Attribute {
  std::string thing;
  std::string value;
};

// What is known about swapping `name` beneath some versions of a thing.
struct SwapNote {
  Pattern beneath;
  std::string name;
  std::string note;
};

struct Variable {
  std::string name;
  std::string value;  // May refer to modules, as in "{NCCL.root}".
  bool operator==(const Variable&) const = default;
};

// Something that users compile themselves.
struct Target {
  std::string name;
  std::vector<Pattern> needs{};
  std::vector<Variable> variables{};
};

struct Rules {
  std::vector<Rule> rules;
  std::vector<Attribute> other_names;  // A * stands for any text.
  std::vector<Attribute> own_builds;   // A module of the thing that loads this was compiled by the site.
  std::vector<SwapNote> swap_notes;
  std::vector<std::string> exempt;  // Modules that set off no rule; a * stands for any text.
  std::vector<Target> targets;

  // Which version of `thing` the module of this full name is: empty if it has none, none if it is something else.
  [[nodiscard]] std::optional<std::string_view> version_as(std::string_view thing, std::string_view module) const;
  [[nodiscard]] bool matches(const Pattern& pattern, std::string_view module) const;

  [[nodiscard]] std::vector<const Rule*> set_off_by(std::string_view module) const;
  [[nodiscard]] const Target* find_target(std::string_view name) const;
};

// What a set of modules asks of a host; empty where no rule says.
struct HardwareNeeds {
  std::string driver;
  Span capability;
};

[[nodiscard]] HardwareNeeds hardware_needs(const Rules& rules, std::span<const std::string> modules);

}  // namespace muster::solver
