#include "cli/report/sacct_layout.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "base/text.h"
#include "cli/report/layout.h"

namespace muster::cli {
namespace {

struct Alias {
  std::string_view name;
  std::string_view field;
};

// The names that later releases of Slurm use.
constexpr auto kAliases =
    std::to_array<Alias>({{"Planned", "Reserved"}, {"PlannedCPU", "ResvCPU"}, {"PlannedCPURAW", "ResvCPURAW"}});

HistoryColumn column_of(const HistoryField& field, std::int64_t width) {
  return {
      .field = &field, .width = std::min<std::size_t>(width < 0 ? -width : width, kWidestColumn), .right = width > 0};
}

Result<const HistoryField*> find_field(std::string_view word, std::span<const HistoryField> fields) {
  std::string_view start = word;
  for (const Alias& alias : kAliases) {
    if (equals_ignoring_case(word, alias.name)) start = alias.field;
  }
  std::vector<std::string_view> names;
  for (const HistoryField& field : fields) {
    if (!start.empty() && equals_ignoring_case(start, field.name.substr(0, start.size()))) return &field;
    names.push_back(field.name);
  }
  return fail(Errc::kBadValue, fmt::format("Invalid field requested: \"{}\"", word),
              field_remedy(word, names, "--helpformat"));
}

Result<std::int64_t> parse_width(std::string_view text) {
  const bool left = text.starts_with('-');
  if (const auto width = parse_unsigned(text.substr(left ? 1 : 0), kWidestColumn)) {
    return static_cast<std::int64_t>(*width) * (left ? -1 : 1);
  }
  return fail(Errc::kBadValue, fmt::format("Invalid field width {}", in_quotes(text)),
              fmt::format("write a number up to {}, as in JobName%30, or JobName%-30 to align left", kWidestColumn));
}

void append_fitted(std::string& line, std::string_view text, const HistoryColumn& column, Overflow overflow) {
  const std::string_view fitting = first_characters(text, column.width);
  if (fitting.size() == text.size() || overflow == Overflow::kKept) {
    append_padded(line, text, column.width, column.right);
  } else if (overflow == Overflow::kCut || column.width == 0) {
    line += fitting;
  } else {
    line += first_characters(text, column.width - 1);
    line += '+';
  }
}

template <class ValueOf>
std::string make_line(const HistoryLayout& layout, std::optional<Overflow> overflow, ValueOf value_of) {
  std::string line;
  for (const HistoryColumn& column : layout.columns) {
    const std::string text = printable(value_of(column));
    if (layout.parsable == Parsable::kNo) {
      append_fitted(line, text, column, overflow.value_or(column.field->overflow));
      line += ' ';
    } else {
      line += text;
      if (layout.parsable == Parsable::kDelimiterAfterEach || &column != &layout.columns.back())
        line += layout.delimiter;
    }
  }
  return line + '\n';
}

}  // namespace

Result<std::vector<HistoryColumn>> parse_history_format(std::string_view text, std::span<const HistoryField> fields) {
  std::vector<HistoryColumn> columns;
  for (const std::string& item : split_list(text)) {
    const auto [name, width_text] = cut(item, '%');
    std::optional<std::int64_t> width;
    if (width_text) {
      MUSTER_ASSIGN(width, parse_width(*width_text));
    }
    if (equals_ignoring_case(name, "all")) {
      for (const HistoryField& field : fields) {
        if (!field.only_by_name) columns.push_back(column_of(field, width.value_or(field.width)));
      }
      continue;
    }
    MUSTER_ASSIGN(const HistoryField* field, find_field(name, fields));
    columns.push_back(column_of(*field, width.value_or(field->width)));
  }
  return columns;
}

std::string HistoryLayout::header() const {
  std::string text = make_line(*this, Overflow::kCut, [](const HistoryColumn& column) { return column.field->name; });
  if (parsable != Parsable::kNo) return text;
  return text +
         make_line(*this, Overflow::kCut, [](const HistoryColumn& column) { return std::string(column.width, '-'); });
}

std::string HistoryLayout::line(const HistoryRow& row) const {
  return make_line(*this, std::nullopt, [&](const HistoryColumn& column) { return column.field->text(row); });
}

std::string HistoryLayout::line(const std::function<std::string(std::string_view field)>& value_of) const {
  return make_line(*this, std::nullopt, [&](const HistoryColumn& column) { return value_of(column.field->name); });
}

bool HistoryLayout::shows(std::string_view field) const {
  return std::ranges::any_of(columns, [&](const HistoryColumn& column) { return column.field->name == field; });
}

std::string list_history_fields(std::span<const HistoryField> fields) {
  constexpr std::size_t kPerLine = 4;
  std::string text;
  for (std::size_t count = 0; const HistoryField& field : fields) {
    if (!field.only_by_name) text += fmt::format("{:19}{}", field.name, ++count % kPerLine == 0 ? '\n' : ' ');
  }
  return text.ends_with('\n') ? text : text + '\n';
}

}  // namespace muster::cli
