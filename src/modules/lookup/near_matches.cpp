#include "modules/lookup/near_matches.h"

#include <algorithm>
#include <array>
#include <optional>

#include "base/text.h"

namespace muster::modules {
namespace {

constexpr std::size_t kMostMatches = 6;

bool is_misspelling(std::string_view typed, std::string_view name) {
  return nearest(typed, std::array{name}).has_value() ||
         (typed.size() > 2 && typed.size() < 8 && std::ranges::is_permutation(typed, name));
}

// Lower is nearer. Both are in lower case, and `typed` may have a version.
std::optional<int> remoteness(std::string_view typed, std::string_view name, std::string_view likeliest) {
  if (typed == name || (typed.starts_with(name) && !(typed[name.size()] >= 'a' && typed[name.size()] <= 'z'))) return 0;
  const std::string_view word = cut(typed, '/').first;
  const std::string_view first_part = cut(name, '/').first;
  if (word == first_part) return 1;
  if (first_part == likeliest) return 2;
  if (word.size() > 2 && name.contains(word)) return 3;
  return is_misspelling(word, first_part) ? std::optional(4) : std::nullopt;
}

}  // namespace

std::vector<std::string> near_matches_among(std::span<const Module> modules, std::string_view typed) {
  const std::string wanted = to_lower(typed);
  std::vector<std::string> names;
  std::vector<std::string_view> first_parts;
  names.reserve(modules.size());
  for (const Module& module : modules) first_parts.push_back(cut(names.emplace_back(to_lower(module.name)), '/').first);
  const std::string_view likeliest = nearest(cut(wanted, '/').first, first_parts).value_or("");

  struct Match {
    int remoteness;
    std::ptrdiff_t shared;  // How much of its start is as typed.
    std::string text;
  };
  std::vector<Match> matches;
  for (std::size_t i = modules.size(); i-- > 0;) {
    const std::optional<int> rank = remoteness(wanted, names[i], likeliest);
    if (!rank) continue;
    std::string text = *rank == 0 && wanted != names[i] ? modules[i].full_name() : modules[i].name;
    const std::string lower = to_lower(text);
    matches.push_back({*rank, std::ranges::mismatch(wanted, lower).in1 - wanted.begin(), std::move(text)});
  }
  std::ranges::stable_sort(matches, {}, [](const Match& match) { return std::pair(match.remoteness, -match.shared); });

  std::vector<std::string> best;
  for (Match& match : matches) {
    const bool is_new = match.text != typed && std::ranges::find(best, match.text) == best.end();
    if (is_new && best.size() < kMostMatches) best.push_back(std::move(match.text));
  }
  return best;
}

}  // namespace muster::modules
