#include "solver/pattern.h"

#include <algorithm>
#include <cctype>

#include <fmt/core.h>

#include "base/text.h"

namespace muster::solver {
namespace {

constexpr const char* kRangeExamples = "write a range as in CUDA@10.0:11.2, CUDA@11:, CUDA@9,10.1 or 'CUDA>=10,<12'";

bool is_letter_or_digit(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0; }

// Removes and returns the next run of digits or of letters; empty at the end.
std::string_view take_part(std::string_view& text) {
  while (!text.empty() && !is_letter_or_digit(text.front())) text.remove_prefix(1);
  std::size_t length = 0;
  while (length < text.size() && is_letter_or_digit(text[length]) && is_digit(text[length]) == is_digit(text.front()))
    ++length;
  const std::string_view part = text.substr(0, length);
  text.remove_prefix(length);
  return part;
}

// A missing part counts as zero.
std::weak_ordering compare_parts(std::string_view a, std::string_view b) {
  for (std::string_view* part : {&a, &b}) part->remove_prefix(std::min(part->find_first_not_of('0'), part->size()));
  const bool numbers = std::ranges::all_of(a, is_digit) && std::ranges::all_of(b, is_digit);
  if (numbers && a.size() != b.size()) return a.size() <=> b.size();
  return a <=> b;
}

Result<std::string> parse_bound(std::string_view text) {
  text = trim(text);
  if (!text.empty() && std::ranges::all_of(text, [](char c) { return is_letter_or_digit(c) || c == '.' || c == '_'; }))
    return std::string(text);
  return fail(Errc::kBadValue, text.empty() ? "a version is missing" : in_quotes(text) + " is not a release number",
              kRangeExamples);
}

Result<> add_comparison(std::string_view text, Span& span, std::vector<std::string>& except) {
  const std::string_view sign = text.substr(0, text.find_first_not_of("<>=!"));
  MUSTER_ASSIGN(std::string bound, parse_bound(text.substr(sign.size())));
  const bool sets_lowest = sign == ">" || sign == ">=" || sign == "=" || sign == "==";
  const bool sets_highest = sign == "<" || sign == "<=" || sign == "=" || sign == "==";
  if ((sets_lowest && !span.lowest.empty()) || (sets_highest && !span.highest.empty()))
    return fail(Errc::kBadValue, "one end of the range is given twice", kRangeExamples);
  if (sets_lowest) {
    span.lowest = bound;
    span.above = sign == ">";
  }
  if (sets_highest) {
    span.highest = bound;
    span.below = sign == "<";
  }
  if (sets_lowest || sets_highest) return {};
  if (sign != "!=") return fail(Errc::kBadValue, in_quotes(text) + " is not a comparison", kRangeExamples);
  except.push_back(std::move(bound));
  return {};
}

Result<> read_versions(std::string_view text, Pattern& pattern) {
  if (text.front() == '@') {
    if (text.size() == 1) return fail(Errc::kBadValue, "a version is missing", kRangeExamples);
    for (const std::string_view part : split(text.substr(1), ',')) {
      MUSTER_ASSIGN(pattern.spans.emplace_back(), parse_span(part));
    }
    return {};
  }
  Span span;
  for (const std::string_view part : split(text, ',')) MUSTER_TRY(add_comparison(trim(part), span, pattern.except));
  if (!span.lowest.empty() || !span.highest.empty()) pattern.spans.push_back(std::move(span));
  return {};
}

}  // namespace

std::string_view release_of(std::string_view version) {
  if (version.size() > 1 && version.front() == 'v' && is_digit(version[1])) version.remove_prefix(1);
  return version.substr(0, version.find_first_of("-/+"));
}

std::weak_ordering compare_to_bound(std::string_view version, std::string_view bound) {
  version = release_of(version);
  bound = release_of(bound);
  for (std::string_view part = take_part(bound); !part.empty(); part = take_part(bound)) {
    if (const std::weak_ordering order = compare_parts(take_part(version), part); std::is_neq(order)) return order;
  }
  return std::weak_ordering::equivalent;
}

bool Span::contains(std::string_view version) const {
  const std::weak_ordering low = compare_to_bound(version, lowest);
  const std::weak_ordering high = compare_to_bound(version, highest);
  return (above ? std::is_gt(low) : std::is_gteq(low)) && (below ? std::is_lt(high) : std::is_lteq(high));
}

Result<Span> parse_span(std::string_view text) {
  const auto [first, second] = cut(trim(text), ':');
  Span span;
  if (!first.empty() || second.value_or("").empty()) {
    MUSTER_ASSIGN(span.lowest, parse_bound(first));
  }
  if (!second || !second->empty()) {
    MUSTER_ASSIGN(span.highest, parse_bound(second.value_or(first)));
  }
  if (std::is_gt(compare_to_bound(span.lowest, span.highest)))
    return fail(Errc::kBadValue, in_quotes(text) + " ends before it begins", "put the lower version first");
  return span;
}

bool Pattern::allows(std::string_view version) const {
  const auto is_version = [&](const std::string& bound) { return std::is_eq(compare_to_bound(version, bound)); };
  const auto holds_version = [&](const Span& span) { return span.contains(version); };
  return std::ranges::none_of(except, is_version) && (spans.empty() || std::ranges::any_of(spans, holds_version));
}

Result<Pattern> parse_pattern(std::string_view text) {
  const std::size_t end = text.find_first_of("@<>=!");
  Pattern pattern{.name = std::string(trim(text.substr(0, end)))};
  if (pattern.name.empty()) return fail(Errc::kBadValue, in_quotes(text) + " has no name", kRangeExamples);
  if (end == std::string_view::npos) return pattern;
  if (const Result<> read = read_versions(text.substr(end), pattern); !read)
    return fail_within(in_quotes(text), read.error());
  return pattern;
}

std::string in_words(const Span& span) {
  if (span.lowest == span.highest && !span.above && !span.below) return span.lowest;
  std::string from = span.above ? "newer than " + span.lowest : span.lowest + " or newer";
  std::string to = span.below ? "older than " + span.highest : span.highest + " or older";
  if (span.highest.empty()) return from;
  if (span.lowest.empty()) return to;
  return span.above || span.below ? fmt::format("{} and {}", from, to)
                                  : fmt::format("{} to {}", span.lowest, span.highest);
}

std::string in_words(const Pattern& pattern) {
  std::string text = pattern.name;
  for (std::size_t i = 0; i < pattern.spans.size(); ++i) {
    if (i > 0) text += i + 1 == pattern.spans.size() ? " or" : ",";
    text += ' ' + in_words(pattern.spans[i]);
  }
  if (!pattern.except.empty()) text += " other than " + join(pattern.except, " and ");
  return text;
}

}  // namespace muster::solver
