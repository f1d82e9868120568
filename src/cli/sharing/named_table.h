#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>

#include "cli/report/report_options.h"
#include "cli/report/sacct_layout.h"

// The tables of sacctmgr and sshare: laid out as sacct's, from rows that hold their values by heading.
namespace muster::cli {

using NamedRow = std::map<std::string_view, std::string>;

// A heading that a row lacks gives an empty cell.
[[nodiscard]] std::string value_in(const NamedRow& row, std::string_view heading);

struct NamedField {
  std::string_view name;       // Any start of it will do; the first in the table wins.
  int width{};                 // Negative if it is aligned left.
  std::string_view heading{};  // If it is not the name.

  [[nodiscard]] std::string_view key() const { return heading.empty() ? name : heading; }
};

// Null if there is none.
[[nodiscard]] const NamedField* find_named_field(std::string_view word, std::span<const NamedField> fields);

struct TableSettings : ReportSettings {
  bool list_fields{};
  Parsable parsable{};
};

template <Parsable Kind, class Settings>
Result<> choose_parsable(Settings& settings, std::string_view) {
  settings.parsable = Kind;
  return {};
}

// `format` is as sacct's: "Account%30,User".
[[nodiscard]] Result<> print_named_table(std::span<const NamedRow> rows, std::string_view format,
                                         std::span<const NamedField> fields, const TableSettings& settings);

void print_field_names(std::span<const NamedField> fields);

}  // namespace muster::cli
