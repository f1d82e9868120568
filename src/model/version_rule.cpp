#include "model/version_rule.h"

#include <algorithm>
#include <array>
#include <functional>

#include "base/limits.h"
#include "base/text.h"

namespace muster {
namespace {

constexpr bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
constexpr bool is_alphanumeric(char c) { return is_letter(c) || is_digit(c); }

std::string_view take_while(std::string_view& text, auto wanted) {
  const std::string_view taken(text.begin(), std::ranges::find_if_not(text, wanted));
  text.remove_prefix(taken.size());
  return taken;
}

// Of any length.
int compare_numbers(std::string_view a, std::string_view b) {
  take_while(a, [](char c) { return c == '0'; });
  take_while(b, [](char c) { return c == '0'; });
  if (a.size() != b.size()) return a.size() < b.size() ? -1 : 1;
  return a.compare(b);
}

// A tilde comes before even the end of a word, and letters before punctuation.
int dpkg_rank(std::string_view word, std::size_t place) {
  if (place >= word.size()) return 0;
  if (word[place] == '~') return -1;
  return static_cast<unsigned char>(word[place]) + (is_letter(word[place]) ? 0 : 256);
}

int compare_as_dpkg(std::string_view a, std::string_view b) {
  while (!a.empty() || !b.empty()) {
    const std::string_view left = take_while(a, std::not_fn(is_digit));
    const std::string_view right = take_while(b, std::not_fn(is_digit));
    for (std::size_t place = 0; place < std::max(left.size(), right.size()); ++place) {
      if (const int order = dpkg_rank(left, place) - dpkg_rank(right, place)) return order;
    }
    if (const int order = compare_numbers(take_while(a, is_digit), take_while(b, is_digit))) return order;
  }
  return 0;
}

struct RpmToken {
  enum Kind : std::uint8_t { kTilde, kEnd, kCaret, kWord, kNumber };  // From oldest to newest.
  Kind kind{};
  std::string_view text;
};

RpmToken take_rpm_token(std::string_view& text) {
  take_while(text, [](char c) { return !is_alphanumeric(c) && c != '~' && c != '^'; });
  if (text.empty()) return {.kind = RpmToken::kEnd};
  if (is_digit(text.front())) return {.kind = RpmToken::kNumber, .text = take_while(text, is_digit)};
  if (is_letter(text.front())) return {.kind = RpmToken::kWord, .text = take_while(text, is_letter)};
  const bool tilde = text.front() == '~';
  text.remove_prefix(1);
  return {.kind = tilde ? RpmToken::kTilde : RpmToken::kCaret};
}

int compare_as_rpm(std::string_view a, std::string_view b) {
  while (!a.empty() || !b.empty()) {
    const RpmToken left = take_rpm_token(a);
    const RpmToken right = take_rpm_token(b);
    if (left.kind != right.kind) return left.kind - right.kind;
    const bool numbers = left.kind == RpmToken::kNumber;
    if (const int order = numbers ? compare_numbers(left.text, right.text) : left.text.compare(right.text))
      return order;
  }
  return 0;
}

std::string_view without_epoch(std::string_view version) { return version.substr(version.find(':') + 1); }

// Epoch, upstream version and revision.
std::array<std::string_view, 3> parts_of(std::string_view version) {
  const std::string_view rest = without_epoch(version);
  const std::size_t dash = std::min(rest.rfind('-'), rest.size());
  return {version.contains(':') ? cut(version, ':').first : "0", rest.substr(0, dash),
          rest.substr(std::min(dash + 1, rest.size()))};
}

// 8.9 and 8-1 are of the series 8, as 12 is of 12.0. Neither 80 nor the pre-release 8~rc1 is.
bool is_of_series(std::string_view version, std::string_view series) {
  if (version.starts_with(series)) {
    const std::string_view rest = version.substr(series.size());
    return rest.empty() || (!is_digit(rest.front()) && rest.front() != '~');
  }
  while (series.ends_with(".0") && series != version) series.remove_suffix(2);
  return series == version;
}

std::optional<VersionRule::Bound> parse_bound(std::string_view text) {
  constexpr auto kSigns = std::to_array<std::string_view>({"", "=", "==", "!=", "<", "<=", ">", ">="});
  text = trim(text);
  const std::string_view sign = take_while(text, [](char c) { return std::string_view("<>=!").contains(c); });
  const std::string_view version = trim(text);
  const auto allowed = [](char c) { return is_alphanumeric(c) || std::string_view(".+-~^:_").contains(c); };
  if (std::ranges::count(kSigns, sign) == 0 || version.empty() || !is_digit(version.front()) ||
      !std::ranges::all_of(version, allowed)) {
    return std::nullopt;
  }
  const bool differs = sign == "!=";
  return VersionRule::Bound{.version = std::string(version),
                            .below = differs || sign.starts_with('<'),
                            .same = !differs && sign != "<" && sign != ">",
                            .above = differs || sign.starts_with('>')};
}

}  // namespace

int compare_versions(std::string_view a, std::string_view b, VersionOrder order) {
  const auto compare = order == VersionOrder::kDpkg ? compare_as_dpkg : compare_as_rpm;
  const auto left = parts_of(a);
  const auto right = parts_of(b);
  for (std::size_t part = 0; part < left.size(); ++part) {
    if (const int result = compare(left.at(part), right.at(part))) return result;
  }
  return 0;
}

Result<VersionRule> VersionRule::parse(std::string_view written) {
  const auto refuse = [&] {
    return fail(Errc::kBadValue, in_quotes(written) + " is not a name with or without a version",
                R"(write one such as "rsync", "rocky 8" or "cuda >= 12.2, < 13")");
  };
  std::string_view rest = trim(written);
  VersionRule rule{.text = std::string(rest)};
  rule.name = take_while(rest, [](char c) { return is_alphanumeric(c) || std::string_view("._+-").contains(c); });
  if (rule.name.empty() || !is_alphanumeric(rule.name.front()) || written.size() > limits::kLabelBytes) return refuse();
  for (const std::string_view part : split(rest, ',')) {
    std::optional<Bound> bound = parse_bound(part);
    if (!bound) return refuse();
    rule.bounds.push_back(*std::move(bound));
  }
  return rule;
}

bool VersionRule::accepts(std::string_view version, VersionOrder order) const {
  return std::ranges::all_of(bounds, [&](const Bound& bound) {
    if (version.empty()) return false;
    const std::string_view found = bound.version.contains(':') ? version : without_epoch(version);
    const int place = is_of_series(found, bound.version) ? 0 : compare_versions(found, bound.version, order);
    if (place == 0) return bound.same;
    return place < 0 ? bound.below : bound.above;
  });
}

}  // namespace muster
