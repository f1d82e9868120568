#include "cli/sharing/named_table.h"

#include <algorithm>

namespace muster::cli {
namespace {

std::vector<HistoryField> by_name(std::span<const NamedField> fields) {
  std::vector<HistoryField> named;
  named.reserve(fields.size());
  for (const NamedField& field : fields) named.push_back({.name = field.name, .width = field.width});
  return named;
}

}  // namespace

std::string value_in(const NamedRow& row, std::string_view heading) {
  const auto found = row.find(heading);
  return found != row.end() ? found->second : "";
}

const NamedField* find_named_field(std::string_view word, std::span<const NamedField> fields) {
  const auto found = std::ranges::find_if(
      fields, [&](const NamedField& field) { return equals_ignoring_case(field.name.substr(0, word.size()), word); });
  return word.empty() || found == fields.end() ? nullptr : &*found;
}

Result<> print_named_table(std::span<const NamedRow> rows, std::string_view format, std::span<const NamedField> fields,
                           const TableSettings& settings) {
  std::vector<HistoryField> columns = by_name(fields);
  HistoryLayout layout{.parsable = settings.parsable, .delimiter = "|"};
  MUSTER_ASSIGN(layout.columns, parse_history_format(format, columns));
  // From here on they go by their headings.
  for (std::size_t i = 0; i < fields.size(); ++i) columns[i].name = fields[i].key();
  if (!settings.no_header) print(layout.header());
  for (const NamedRow& row : rows) print(layout.line([&](std::string_view heading) { return value_in(row, heading); }));
  return {};
}

void print_field_names(std::span<const NamedField> fields) { print(list_history_fields(by_name(fields))); }

}  // namespace muster::cli
