#include "cli/report/layout.h"

#include <algorithm>
#include <optional>

#include <fmt/core.h>

#include "base/text.h"
#include "cli/common/command.h"

namespace muster::cli {
namespace {

constexpr std::size_t kNamedFieldWidth = 20;
constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

bool starts_character(char byte) { return (static_cast<unsigned char>(byte) & 0xc0U) != 0x80; }

std::optional<std::size_t> find_letter(char letter, std::span<const FieldName> fields) {
  const auto found = std::ranges::find(fields, letter, &FieldName::letter);
  if (letter == 0 || found == fields.end()) return std::nullopt;
  return found - fields.begin();
}

std::optional<std::size_t> find_name(std::string_view name, std::span<const FieldName> fields) {
  const auto found =
      std::ranges::find_if(fields, [&](const FieldName& field) { return equals_ignoring_case(field.name, name); });
  if (found == fields.end()) return std::nullopt;
  return found - fields.begin();
}

Error unknown_field(std::string_view phrase, std::string_view word, std::span<const FieldName> fields) {
  std::vector<std::string_view> names;
  if (word.size() > 1) {
    for (const FieldName& field : fields) names.push_back(field.name);
  }
  return {.code = Errc::kBadValue,
          .cause = fmt::format("{}: {}", phrase, word),
          .remedy = field_remedy(word, names, "--help")};
}

Error unknown_column(std::string_view subject, std::string_view word, std::span<const FieldName> fields) {
  return unknown_field(fmt::format("Invalid {} format specification", subject), word, fields);
}

// Takes "[.][WIDTH]" off the front of `text`.
Column take_size(std::string_view& text) {
  Column column{.right = text.starts_with('.')};
  if (column.right) text.remove_prefix(1);
  for (; !text.empty() && is_digit(text.front()); text.remove_prefix(1)) {
    column.width = std::min((column.width * 10) + (text.front() - '0'), kWidestColumn);
  }
  return column;
}

void add_text(Layout& layout, std::string_view text) {
  (layout.columns.empty() ? layout.prefix : layout.columns.back().suffix) += text;
}

void add_every_letter(Layout& layout, std::span<const FieldName> fields) {
  for (const char letter : kLetters) {
    if (const auto field = find_letter(letter, fields)) layout.columns.push_back({.field = *field, .suffix = "|"});
  }
  if (!layout.columns.empty()) layout.columns.back().suffix.clear();
}

}  // namespace

Layout parse_letter_format(std::string_view text, std::span<const FieldName> fields, std::string_view subject) {
  Layout layout;
  if (equals_ignoring_case(text, "%all")) {
    add_every_letter(layout, fields);
    return layout;
  }
  const auto [prefix, rest] = cut(text, '%');
  layout.prefix = prefix;
  for (const std::string_view item : split(rest.value_or(""), '%')) {
    if (item.empty()) continue;
    std::string_view after_size = item;
    Column column = take_size(after_size);
    if (const auto field = find_letter(after_size.empty() ? '\0' : after_size.front(), fields)) {
      column.field = *field;
      column.suffix = after_size.substr(1);
      layout.columns.push_back(std::move(column));
    } else {
      layout.problems.push_back(unknown_column(subject, after_size.substr(0, 1), fields));
      add_text(layout, fmt::format("%{}", item));
    }
  }
  return layout;
}

Layout parse_named_format(std::string_view text, std::span<const FieldName> fields, std::string_view subject) {
  Layout layout;
  for (const std::string_view item : split(text, ',')) {
    auto [name, size] = cut(item, ':');
    name = trim(name);
    Column column = size ? take_size(*size) : Column{.width = kNamedFieldWidth};
    column.suffix = size.value_or("");
    if (const auto field = find_name(name, fields)) {
      column.field = *field;
      layout.columns.push_back(std::move(column));
    } else if (equals_ignoring_case(name, "all")) {
      add_every_letter(layout, fields);
    } else if (!item.empty()) {
      layout.problems.push_back(unknown_column(subject, name, fields));
      add_text(layout, column.suffix);  // Whoever splits the lines still finds the other fields in their places.
    }
  }
  return layout;
}

Ordering parse_sort(std::string_view text, std::span<const FieldName> fields) {
  Ordering ordering;
  for (const std::string& item : split_list(text)) {
    const std::string_view marks = std::string_view(item).substr(0, item.find_first_not_of("+-#"));
    const std::string_view word = std::string_view(item).substr(marks.size());
    if (const auto field = word.size() == 1 ? find_letter(word.front(), fields) : find_name(word, fields)) {
      ordering.keys.push_back(
          {.field = *field, .descending = marks.contains('-'), .as_configured = marks.contains('#')});
    } else {
      ordering.problems.push_back(unknown_field("Invalid sort specification", word, fields));
    }
  }
  return ordering;
}

std::string_view first_characters(std::string_view text, std::size_t count) {
  if (text.size() <= count) return text;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (starts_character(text[i]) && count-- == 0) return text.substr(0, i);
  }
  return text;
}

void append_padded(std::string& line, std::string_view text, std::size_t width, bool right) {
  const auto length = static_cast<std::size_t>(std::ranges::count_if(text, starts_character));
  const std::size_t blanks = width - std::min(length, width);
  if (right) line.append(blanks, ' ');
  line += text;
  if (!right) line.append(blanks, ' ');
}

void append_cell(std::string& line, std::string_view value, const Column& column, Cut how) {
  const std::string text = printable(value);
  const bool whole = column.width == 0 || (how == Cut::kUnlessRight && column.right);
  const std::string_view shown = whole ? std::string_view(text) : first_characters(text, column.width);
  if (how == Cut::kBeforeStar && shown.size() < text.size() && text.ends_with('*')) {
    line += first_characters(text, column.width - 1);
    line += '*';
  } else {
    append_padded(line, shown, column.width, column.right);
  }
  line += column.suffix;
}

std::string field_remedy(std::string_view word, std::span<const std::string_view> names,
                         std::string_view listing_flag) {
  if (const auto near = nearest(word, names)) return fmt::format("did you mean {}?", *near);
  return fmt::format("`{} {}` lists the fields", command_name(), listing_flag);
}

std::string list_fields(std::span<const FieldName> fields) {
  constexpr std::size_t kPerLine = 4;
  std::string text;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const std::string letter = fields[i].letter == 0 ? "" : fmt::format("%{}", fields[i].letter);
    const bool ends_line = (i + 1) % kPerLine == 0 || i + 1 == fields.size();
    text += fmt::format("{:>4} {:{}}{}", letter, fields[i].name, ends_line ? 1 : 19, ends_line ? "\n" : "");
  }
  return text;
}

}  // namespace muster::cli
