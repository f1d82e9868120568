#include "base/hostlist.h"

#include <algorithm>
#include <cstdint>
#include <tuple>

#include <fmt/core.h>

#include "base/limits.h"
#include "base/text.h"

namespace muster {
namespace {

constexpr std::size_t kMostDigits = 18;

std::unexpected<Error> malformed(std::string_view text, std::string_view problem) {
  return fail(Errc::kBadValue, fmt::format("the hostlist {} has {}", in_quotes(text), problem),
              "write one such as login,gpu[01-04,07]");
}

std::unexpected<Error> too_many(std::string_view text) {
  return fail(Errc::kTooLarge,
              fmt::format("the hostlist {} names more than {} hosts", in_quotes(text), limits::kHostlistNames),
              "use smaller ranges");
}

// The numbers of "01-03,7", each as wide as the start of its range.
Result<std::vector<std::string>> expand_ranges(std::string_view ranges, std::size_t room, std::string_view text) {
  if (ranges.empty()) return malformed(text, "empty brackets");
  std::vector<std::string> numbers;
  for (const std::string_view range : split(ranges, ',')) {
    const auto [low_text, high_text] = cut(trim(range), '-');
    const auto low = parse_unsigned(low_text);
    const auto high = parse_unsigned(high_text.value_or(low_text));
    if (!low || !high || *low > *high || std::max(low_text.size(), high_text.value_or("").size()) > kMostDigits) {
      return malformed(text, fmt::format("the bad range {}", in_quotes(range)));
    }
    if (*high - *low >= room - numbers.size()) return too_many(text);
    for (std::uint64_t n = *low; n <= *high; ++n) numbers.push_back(fmt::format("{:0{}}", n, low_text.size()));
  }
  return numbers;
}

Result<std::vector<std::string>> expand_pattern(std::string_view pattern, std::size_t room, std::string_view text) {
  if (room == 0) return too_many(text);
  std::vector<std::string> names{""};
  while (!pattern.empty()) {
    const auto [literal, bracketed] = cut(pattern, '[');
    const auto [ranges, after] = cut(bracketed.value_or("]"), ']');
    if (!after || literal.contains(']')) return malformed(text, "an unmatched bracket");
    std::vector<std::string> numbers{""};
    if (bracketed) {
      MUSTER_ASSIGN(numbers, expand_ranges(ranges, room / names.size(), text));
    }
    if (names.back().size() + literal.size() + numbers.back().size() > limits::kHostNameBytes) {
      return malformed(text, fmt::format("a name longer than {} bytes", limits::kHostNameBytes));
    }
    std::vector<std::string> longer;
    longer.reserve(names.size() * numbers.size());
    for (const std::string& name : names) {
      for (const std::string& number : numbers) longer.push_back(fmt::format("{}{}{}", name, literal, number));
    }
    names = std::move(longer);
    pattern = *after;
  }
  return names;
}

// The length of the first pattern: separators inside brackets do not end it.
std::size_t pattern_length(std::string_view text) {
  bool inside = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '[' || text[i] == ']') inside = text[i] == '[';
    if (!inside && std::string_view(", \t\r\n").contains(text[i])) return i;
  }
  return text.size();
}

struct NumberedName {
  std::string_view prefix;
  std::string_view digits;
  std::uint64_t number;
};

NumberedName split_number(std::string_view name) {
  std::size_t start = name.find_last_not_of("0123456789") + 1;
  if (name.size() - start > kMostDigits) start = name.size();
  return {name.substr(0, start), name.substr(start), parse_unsigned(name.substr(start)).value_or(0)};
}

// "1-3,5" for names that share a prefix.
std::string compress_numbers(std::span<const std::string> names) {
  std::string text;
  for (std::size_t i = 0; i < names.size();) {
    const NumberedName first = split_number(names[i]);
    std::size_t length = 1;
    while (i + length < names.size() && split_number(names[i + length]).digits ==
                                            fmt::format("{:0{}}", first.number + length, first.digits.size())) {
      ++length;
    }
    text += fmt::format("{}{}", i == 0 ? "" : ",", first.digits);
    i += length;
    if (length > 1) text += fmt::format("-{}", split_number(names[i - 1]).digits);
  }
  return text;
}

}  // namespace

Result<std::vector<std::string>> expand_hostlist(std::string_view text) {
  std::vector<std::string> names;
  for (std::string_view rest = text; !rest.empty();) {
    const std::size_t length = pattern_length(rest);
    if (length > 0) {
      MUSTER_ASSIGN(auto more, expand_pattern(rest.substr(0, length), limits::kHostlistNames - names.size(), text));
      std::ranges::move(more, std::back_inserter(names));
    }
    rest.remove_prefix(std::min(length + 1, rest.size()));
  }
  return names;
}

std::string compress_hostlist(std::span<const std::string> names) {
  std::vector<std::string> groups;
  while (!names.empty()) {
    const NumberedName first = split_number(names.front());
    const auto joins = [&](const NumberedName& next) {
      return !first.digits.empty() && !next.digits.empty() && next.prefix == first.prefix;
    };
    std::size_t length = 1;
    while (length < names.size() && joins(split_number(names[length]))) ++length;
    groups.push_back(length == 1 ? names.front()
                                 : fmt::format("{}[{}]", first.prefix, compress_numbers(names.first(length))));
    names = names.subspan(length);
  }
  return join(groups, ",");
}

bool host_name_less(std::string_view a, std::string_view b) {
  const NumberedName x = split_number(a);
  const NumberedName y = split_number(b);
  return std::tuple(x.prefix, x.digits.size(), x.number) < std::tuple(y.prefix, y.digits.size(), y.number);
}

std::string host_name_key(std::string_view name) {
  const NumberedName parts = split_number(name);
  return fmt::format("{}{}{}{}", parts.prefix, '\0', static_cast<char>(parts.digits.size()), parts.digits);
}

}  // namespace muster
