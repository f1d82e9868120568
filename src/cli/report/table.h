#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/hostlist.h"
#include "cli/common/command.h"
#include "cli/report/layout.h"

// One table of fields for each kind of row feeds its formats, headers, sorting and help.
namespace muster::cli {

template <class Row>
struct Field {
  FieldName name;
  std::string (*text)(const Row&);
  std::int64_t (*rank)(const Row&) = nullptr;  // What it sorts by, if not by its text.
};

template <class Row>
using Fields = std::span<const Field<Row>>;

// The text of a field that is the same in every row: always<"N/A">.
template <std::size_t Size>
struct Literal {
  // NOLINTNEXTLINE(modernize-avoid-c-arrays): that is the type of a string literal.
  consteval Literal(const char (&text)[Size]) { std::ranges::copy(text, letters.begin()); }
  std::array<char, Size> letters{};
};

template <Literal Text, class Row>
std::string always(const Row&) {
  return Text.letters.data();
}

// A field that shows the number that it sorts by.
template <class Row, std::int64_t (*Number)(const Row&)>
consteval Field<Row> number_field(FieldName name) {
  return {name, [](const Row& row) { return std::to_string(Number(row)); }, Number};
}

template <class Row>
[[nodiscard]] std::vector<FieldName> names_of(Fields<Row> fields) {
  std::vector<FieldName> names;
  names.reserve(fields.size());
  for (const Field<Row>& field : fields) names.push_back(field.name);
  return names;
}

// Keeps the order of rows with equal keys. Each key is worked out once.
template <class Row, class KeyOf, class Less>
void sort_rows_by(std::vector<const Row*>& rows, bool descending, KeyOf key_of, Less less) {
  using Keyed = std::pair<decltype(key_of(*rows.front())), const Row*>;
  std::vector<Keyed> keyed;
  keyed.reserve(rows.size());
  for (const Row* row : rows) keyed.emplace_back(key_of(*row), row);
  const auto before = [&](const Keyed& a, const Keyed& b) {
    return a.first != b.first && (descending ? less(b.first, a.first) : less(a.first, b.first));
  };
  if (std::ranges::is_sorted(keyed, before)) return;
  std::ranges::stable_sort(keyed, before);
  std::ranges::transform(keyed, rows.begin(), &Keyed::second);
}

template <class Row>
void sort_rows_by(std::vector<const Row*>& rows, const SortKey& key, Fields<Row> fields) {
  const Field<Row>& field = fields[key.field];
  if (field.rank != nullptr) {
    sort_rows_by(rows, key.descending, field.rank, std::less<>());
    return;
  }
  const bool hosts = field.name.letter == 'N' || field.name.letter == 'n';
  sort_rows_by(rows, key.descending, field.text,
               [&](std::string_view a, std::string_view b) { return hosts ? host_name_less(a, b) : a < b; });
}

template <class Row>
[[nodiscard]] std::vector<const Row*> addresses_of(const std::vector<Row>& rows) {
  std::vector<const Row*> addresses;
  addresses.reserve(rows.size());
  for (const Row& row : rows) addresses.push_back(&row);
  return addresses;
}

template <class Row>
[[nodiscard]] std::vector<const Row*> sort_rows(const std::vector<Row>& rows, std::span<const SortKey> keys,
                                                Fields<Row> fields) {
  std::vector<const Row*> sorted = addresses_of(rows);
  for (std::size_t i = keys.size(); i-- > 0;) sort_rows_by(sorted, keys[i], fields);
  return sorted;
}

template <class Row>
void append_row(std::string& line, const Row& row, const Layout& layout, Fields<Row> fields) {
  line += layout.prefix;
  for (const Column& column : layout.columns) {
    const Field<Row>& field = fields[column.field];
    append_cell(line, field.text(row), column, field.name.cut);
  }
}

template <class Row>
void print_table(const std::vector<const Row*>& rows, const Layout& layout, Fields<Row> fields, bool with_header) {
  std::string line = layout.prefix;
  if (with_header) {
    for (const Column& column : layout.columns) append_cell(line, fields[column.field].name.header, column);
    print(line += '\n');
  }
  for (const Row* row : rows) {
    line.clear();
    append_row(line, *row, layout, fields);
    print(line += '\n');
  }
}

}  // namespace muster::cli
