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
#include "cli/report/sorted_lines.h"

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

// Lays rows out as they are added, and sorts the lines at the end. Where the keys leave a tie, the numbers of the
// row's natural_order() decide, and then the order of adding.
template <class Row>
class Table {
 public:
  Table(Fields<Row> fields, Layout layout, std::vector<SortKey> keys)
      : fields_(fields), layout_(std::move(layout)), keys_(std::move(keys)) {}

  void add(const Row& row) {
    const auto natural = row.natural_order();
    key_.clear();
    for (const SortKey& key : keys_) {
      const Field<Row>& field = fields_[key.field];
      if (key.as_configured) {
        key_.add(natural.front(), key.descending);
      } else if (field.rank != nullptr) {
        key_.add(field.rank(row), key.descending);
      } else {
        const bool hosts = field.name.letter == 'N' || field.name.letter == 'n';
        key_.add(hosts ? host_name_key(field.text(row)) : field.text(row), key.descending);
      }
    }
    for (const std::int64_t number : natural) key_.add(number);

    line_ = layout_.prefix;
    for (const Column& column : layout_.columns) {
      const Field<Row>& field = fields_[column.field];
      append_cell(line_, field.text(row), column, field.name.cut);
    }
    lines_.add(key_, line_);
  }

  void add(const std::vector<Row>& rows) {
    for (const Row& row : rows) add(row);
  }

  [[nodiscard]] std::vector<std::string_view> lines() const { return lines_.in_order(); }

  void print_all(bool with_header) const {
    if (with_header) {
      std::string header = layout_.prefix;
      for (const Column& column : layout_.columns) append_cell(header, fields_[column.field].name.header, column);
      print(header + '\n');
    }
    for (const std::string_view line : lines()) {
      print(line);
      print("\n");
    }
  }

 private:
  Fields<Row> fields_;
  Layout layout_;
  std::vector<SortKey> keys_;
  SortedLines lines_;
  OrderKey key_;  // These two are kept only to reuse their memory.
  std::string line_;
};

}  // namespace muster::cli
