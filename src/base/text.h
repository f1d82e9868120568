#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace muster {

[[nodiscard]] constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
[[nodiscard]] std::string_view trim(std::string_view text);
[[nodiscard]] std::string to_lower(std::string_view text);
[[nodiscard]] std::string to_upper(std::string_view text);
[[nodiscard]] bool equals_ignoring_case(std::string_view a, std::string_view b);

// Keeps empty parts; empty text has no parts.
[[nodiscard]] std::vector<std::string_view> split(std::string_view text, char separator);

// The non-empty, trimmed parts between commas.
[[nodiscard]] std::vector<std::string> split_list(std::string_view text);

// The text before and after the first separator; there is no second part if there is no separator.
[[nodiscard]] std::pair<std::string_view, std::optional<std::string_view>> cut(std::string_view text, char separator);

[[nodiscard]] std::string join(std::span<const std::string> parts, std::string_view separator);

// Decimal digits only, and at most `most`.
[[nodiscard]] std::optional<std::uint64_t> parse_unsigned(
    std::string_view text, std::uint64_t most = std::numeric_limits<std::uint64_t>::max());
[[nodiscard]] std::optional<std::int64_t> parse_signed(std::string_view text);

// The length of the well-formed UTF-8 character at the start of `text`, or 0.
[[nodiscard]] std::size_t utf8_length(std::string_view text);

// Safe for a terminal: control characters, direction overrides and malformed UTF-8 become \n, \x1b and so on.
[[nodiscard]] std::string printable(std::string_view text);

// A user's text inside a message: printable, shortened if long, in single quotes.
[[nodiscard]] std::string in_quotes(std::string_view text);

// The first few names, for a remedy: "a, b, c and 7 more".
[[nodiscard]] std::string some_of(std::span<const std::string> names);

// The candidate that `word` is most likely a misspelling of.
[[nodiscard]] std::optional<std::string_view> nearest(std::string_view word,
                                                      std::span<const std::string_view> candidates);

}  // namespace muster
