#include "modules/advice/rules_file.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "base/files.h"
#include "base/shipped_file.h"
#include "base/text.h"
#include "modules/advice/toml_file.h"

namespace muster::modules {
namespace {

using solver::Pattern;
using solver::Rule;
using solver::Rules;
using solver::Severity;

constexpr const char* kSiteRules = "/etc/muster/module-rules.toml";
constexpr auto kRulesFileKeys = std::to_array<std::string_view>(
    {"format", "exempt", "sources", "names", "own_builds", "swaps", "targets", "rules"});
constexpr auto kRuleKeys = std::to_array<std::string_view>(
    {"when", "needs", "with", "never", "driver", "capability", "upstream", "severity", "why", "advice", "source"});
constexpr auto kSwapKeys = std::to_array<std::string_view>({"name", "beneath", "note"});
constexpr auto kTargetKeys = std::to_array<std::string_view>({"needs", "variables"});

template <class T>
Result<T> at_line_of(const ConfigEntry& entry, Result<T> result) {
  if (result) return result;
  return entry.mistake(fmt::format("{}: {}", entry.key, result.error().cause), result.error().remedy);
}

Result<Pattern> pattern_of(const ConfigEntry& entry) {
  MUSTER_ASSIGN(const std::string text, entry.as_remark());
  MUSTER_ASSIGN(Pattern pattern, at_line_of(entry, solver::parse_pattern(text)));
  // Such a name would match no module, and the rule would never apply.
  const std::size_t end = pattern.name.find_last_of("/ ");
  if (end == std::string::npos || !is_digit(pattern.name[end + 1])) return pattern;
  return entry.mistake(fmt::format("{} has a version in its name", in_quotes(text)),
                       fmt::format("write \"{}@{}\"", pattern.name.substr(0, end),
                                   solver::release_of(std::string_view(pattern.name).substr(end + 1))));
}

Result<> read_patterns(const ConfigEntry& table, std::string_view key, std::vector<Pattern>& patterns) {
  for (const ConfigEntry& element : table.elements_of(key)) {
    MUSTER_ASSIGN(patterns.emplace_back(), pattern_of(element));
  }
  return {};
}

Result<Severity> severity_of(const ConfigEntry& entry) {
  if (entry.text == "error") return Severity::kError;
  if (entry.text == "warning") return Severity::kWarning;
  if (entry.text == "note") return Severity::kNote;
  return entry.mistake(fmt::format("{} is not a severity", in_quotes(entry.text)),
                       R"(write "error", "warning" or "note")");
}

Result<> read_hardware(const ConfigEntry& table, Rule& rule) {
  for (const std::string_view key : {"driver", "capability"}) {
    const ConfigEntry* entry = table.find(key);
    if (entry == nullptr) continue;
    const bool is_driver = key == "driver";
    if (entry->text.empty() ||
        entry->text.find_first_not_of(is_driver ? "0123456789." : "0123456789.:") != std::string::npos) {
      return entry->mistake(fmt::format("{} must be numbers in quotes", key),
                            is_driver ? R"(write one such as "450.80.02")" : R"(write a range such as "5.0:9.0")");
    }
    if (is_driver) {
      rule.driver = entry->text;
    } else {
      MUSTER_ASSIGN(rule.capability, at_line_of(*entry, solver::parse_span(entry->text)));
    }
  }
  return {};
}

Result<Rule> rule_of(const ConfigEntry& table, const ConfigEntry* sources) {
  MUSTER_TRY(table.expect_keys(kRuleKeys));
  MUSTER_TRY(table.require("when", R"("NAME@VERSION")"));
  Rule rule;
  MUSTER_ASSIGN(rule.when, pattern_of(*table.find("when")));
  MUSTER_TRY(read_patterns(table, "needs", rule.needs));
  MUSTER_TRY(read_patterns(table, "with", rule.with));
  MUSTER_TRY(read_patterns(table, "never", rule.never));
  MUSTER_TRY(read_hardware(table, rule));
  if (rule.needs.empty() && rule.with.empty() && rule.never.empty() && rule.driver.empty() && !rule.capability)
    return table.mistake("this rule says nothing", "add needs, with, never, driver or capability");
  if (const ConfigEntry* severity = table.find("severity")) {
    MUSTER_ASSIGN(rule.severity, severity_of(*severity));
  }
  MUSTER_TRY(table.read("upstream", &ConfigEntry::as_boolean, rule.for_upstream));
  MUSTER_TRY(table.read("why", &ConfigEntry::as_remark, rule.why));
  MUSTER_TRY(table.read("advice", &ConfigEntry::as_remark, rule.advice));
  MUSTER_TRY(table.read("source", &ConfigEntry::as_remark, rule.source));
  if (sources != nullptr) MUSTER_TRY(sources->read(std::string(rule.source), &ConfigEntry::as_remark, rule.source));
  return rule;
}

Result<> read_attributes(const ConfigEntry& file, std::string_view key, std::vector<solver::Attribute>& attributes) {
  MUSTER_ASSIGN(const std::span<const ConfigEntry> things, entries_in(file, key));
  for (const ConfigEntry& thing : things) {
    for (const ConfigEntry& element : thing.elements()) {
      MUSTER_ASSIGN(std::string value, element.as_remark());
      attributes.push_back({thing.key, std::move(value)});
    }
  }
  return {};
}

Result<solver::SwapNote> swap_note_of(const ConfigEntry& table) {
  MUSTER_TRY(table.expect_keys(kSwapKeys));
  for (const std::string_view key : kSwapKeys) MUSTER_TRY(table.require(key, "\"...\""));
  solver::SwapNote swap;
  MUSTER_ASSIGN(swap.beneath, pattern_of(*table.find("beneath")));
  MUSTER_TRY(table.read("name", &ConfigEntry::as_remark, swap.name));
  MUSTER_TRY(table.read("note", &ConfigEntry::as_remark, swap.note));
  return swap;
}

// A later file's target replaces an earlier one's of the same name.
Result<> read_target(const ConfigEntry& table, std::vector<solver::Target>& targets) {
  MUSTER_TRY(table.expect_keys(kTargetKeys));
  solver::Target target{.name = table.key};
  MUSTER_TRY(read_patterns(table, "needs", target.needs));
  MUSTER_ASSIGN(target.variables, variables_in(table));
  std::erase_if(targets, [&](const solver::Target& old) { return equals_ignoring_case(old.name, target.name); });
  targets.push_back(std::move(target));
  return {};
}

Result<> add_rules(const std::string& path, std::string_view text, Rules& rules) {
  MUSTER_ASSIGN(const ConfigEntry file, parse_versioned_toml(text));
  MUSTER_TRY(file.expect_keys(kRulesFileKeys));
  MUSTER_TRY(entries_in(file, "sources"));
  MUSTER_TRY(read_attributes(file, "names", rules.other_names));
  MUSTER_TRY(read_attributes(file, "own_builds", rules.own_builds));
  MUSTER_ASSIGN(const std::vector<std::string> exempt, texts_in(file, "exempt"));
  rules.exempt.insert(rules.exempt.end(), exempt.begin(), exempt.end());
  for (const ConfigEntry& table : file.elements_of("swaps")) {
    MUSTER_ASSIGN(rules.swap_notes.emplace_back(), swap_note_of(table));
  }
  MUSTER_ASSIGN(const std::span<const ConfigEntry> targets, entries_in(file, "targets"));
  for (const ConfigEntry& table : targets) MUSTER_TRY(read_target(table, rules.targets));
  for (const ConfigEntry& table : file.elements_of("rules")) {
    MUSTER_ASSIGN(Rule rule, rule_of(table, file.find("sources")));
    if (rule.source.empty()) rule.source = fmt::format("{}:{}", path, table.line);
    rules.rules.push_back(std::move(rule));
  }
  return {};
}

}  // namespace

Result<Rules> read_rules(const Environment& environment) {
  std::vector<std::string> paths(1);
  MUSTER_ASSIGN(paths.front(), shipped_file("module-rules.toml"));
  if (path_exists(kSiteRules)) paths.emplace_back(kSiteRules);
  std::ranges::move(environment.list("MUSTER_MODULE_RULES"), std::back_inserter(paths));

  Rules rules;
  for (const std::string& path : paths) {
    const Result<std::string> text = read_saved_file(path);
    if (!text) return fail(text.error().code, text.error().cause, "mend that rules file, or MUSTER_MODULE_RULES");
    if (const Result<> added = add_rules(path, *text, rules); !added)
      return fail_within(printable(path), added.error());
  }
  return rules;
}

}  // namespace muster::modules
