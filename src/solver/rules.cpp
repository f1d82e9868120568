#include "solver/rules.h"

#include <fnmatch.h>

#include <algorithm>

#include "base/text.h"

namespace muster::solver {
namespace {

bool fits_wildcard(const std::string& wildcard, std::string_view text) {
  if (!wildcard.contains('*')) return equals_ignoring_case(wildcard, text);
  return ::fnmatch(wildcard.c_str(), std::string(text).c_str(), FNM_CASEFOLD | FNM_PATHNAME) == 0;
}

// The name is what comes before the first part that looks like a version.
std::pair<std::string_view, std::string_view> name_and_version(std::string_view module) {
  for (std::size_t slash = module.find('/'); slash != std::string_view::npos; slash = module.find('/', slash + 1)) {
    const std::string_view release = release_of(module.substr(slash + 1));
    if (!release.empty() && is_digit(release.front())) return {module.substr(0, slash), module.substr(slash + 1)};
  }
  return {module, {}};
}

void raise_to(std::string& bound, const std::string& other) {
  if (bound.empty() || std::is_lt(compare_to_bound(bound, other))) bound = other;
}

void lower_to(std::string& bound, const std::string& other) {
  if (bound.empty() || std::is_gt(compare_to_bound(bound, other))) bound = other;
}

}  // namespace

std::optional<std::string_view> Rules::version_as(std::string_view thing, std::string_view module) const {
  const auto [name, version] = name_and_version(module);
  const std::string_view without_category = name.substr(name.rfind('/') + 1);
  if (equals_ignoring_case(thing, name) || equals_ignoring_case(thing, without_category)) return version;
  for (const Attribute& other : other_names) {
    if (!equals_ignoring_case(other.thing, thing)) continue;
    if (fits_wildcard(other.value, other.value.contains('/') ? name : without_category)) return version;
  }
  return std::nullopt;
}

bool Rules::matches(const Pattern& pattern, std::string_view module) const {
  const std::optional<std::string_view> version = version_as(pattern.name, module);
  return version && (!pattern.limits_versions() || (!version->empty() && pattern.allows(*version)));
}

std::vector<const Rule*> Rules::set_off_by(std::string_view module) const {
  std::vector<const Rule*> found;
  const Rule* unrelated = nullptr;  // Rules about one thing stand together, so this skips most.
  for (const Rule& rule : rules) {
    if (unrelated != nullptr && unrelated->when.name == rule.when.name) continue;
    if (!version_as(rule.when.name, module)) {
      unrelated = &rule;
    } else if (matches(rule.when, module)) {
      found.push_back(&rule);
    }
  }
  const auto names_module = [&](const std::string& wildcard) {
    return ::fnmatch(wildcard.c_str(), std::string(module).c_str(), FNM_LEADING_DIR) == 0;
  };
  if (!found.empty() && std::ranges::any_of(exempt, names_module)) found.clear();
  return found;
}

const Target* Rules::find_target(std::string_view name) const {
  const auto found =
      std::ranges::find_if(targets, [&](const Target& target) { return equals_ignoring_case(target.name, name); });
  return found == targets.end() ? nullptr : &*found;
}

HardwareNeeds hardware_needs(const Rules& rules, std::span<const std::string> modules) {
  HardwareNeeds needs;
  for (const std::string& module : modules) {
    for (const Rule* rule : rules.set_off_by(module)) {
      if (rule->severity != Severity::kError) continue;
      raise_to(needs.driver, rule->driver);
      if (!rule->capability) continue;
      raise_to(needs.capability.lowest, rule->capability->lowest);
      lower_to(needs.capability.highest, rule->capability->highest);
    }
  }
  return needs;
}

}  // namespace muster::solver
