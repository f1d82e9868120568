#include "admin/import/accounting_file.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "base/files.h"
#include "base/saved_text.h"
#include "base/text.h"

namespace muster::admin::importer {
namespace {

constexpr auto kKinds = std::to_array<std::string_view>({"Cluster", "Parent", "Account", "User", "QOS"});
constexpr const char* kHowToMake = "give what `sacctmgr dump CLUSTER` or `sacctmgr -P show qos` has written";

// The table has a value in every column, and these say nothing.
constexpr auto kBlankCells = std::to_array<std::string_view>({"", "00:00:00", "cluster", "1.000000"});

std::string unquoted(std::string_view text) {
  text = trim(text);
  const bool has_quotes =
      text.size() >= 2 && (text.front() == '\'' || text.front() == '"') && text.back() == text.front();
  return std::string(has_quotes ? text.substr(1, text.size() - 2) : text);
}

// A colon also stands within a time, and before the type in "gres/gpu:a100=2".
bool is_separator(std::string_view field, std::string_view after) {
  const std::string_view item = field.substr(field.find_last_of(",=") + 1);
  return !item.starts_with("gres/") && (after.empty() || !is_digit(after.front()));
}

Result<std::vector<std::string_view>> fields_of(std::string_view text, const Setting& place) {
  std::vector<std::string_view> fields;
  std::size_t start = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if ((text[i] == '\'' || text[i] == '"') && (i == 0 || text[i - 1] == '=')) {
      // Quotes within a value are not escaped, so it ends at the one that a colon follows.
      const std::size_t end = text.find(std::string{text[i], ':'}, i + 1);
      if (end == std::string_view::npos && (text.back() != text[i] || i + 1 == text.size()))
        return place.mistake("the quote is never closed", "close it on the same line");
      i = std::min(end, text.size() - 1);
    } else if (text[i] == ':' && is_separator(text.substr(start, i - start), text.substr(i + 1))) {
      fields.push_back(text.substr(start, i - start));
      start = i + 1;
    }
  }
  fields.push_back(text.substr(start));
  return fields;
}

// Account - 'vision':Fairshare=3:GrpTRES=cpu=8
Result<Record> read_dump_line(std::string_view line, const Origin& origin) {
  const auto [kind, rest] = cut(line, '-');
  Setting head{.key = std::string(trim(kind)), .origin = origin};
  if (!rest || std::ranges::none_of(kKinds, [&](std::string_view known) { return head.is(known); }))
    return Setting{.origin = origin}.mistake(in_quotes(line) + " is not a line of a dump", kHowToMake);
  MUSTER_ASSIGN(const std::vector<std::string_view> fields, fields_of(trim(*rest), head));
  head.value = unquoted(fields.front());
  if (head.value.empty()) return head.mistake("it has no name", "write one after the dash");
  Record record{{head}};
  for (const std::string_view field : std::span(fields).subspan(1)) {
    if (trim(field).empty()) continue;
    const auto [key, value] = cut(field, '=');
    if (!value) return head.mistake(in_quotes(field) + " is not KEY=VALUE", "put a value that has a colon in quotes");
    record.settings.push_back({.key = std::string(trim(key)), .value = unquoted(*value), .origin = origin});
  }
  return record;
}

Result<Record> read_qos_row(std::string_view line, std::span<const std::string_view> columns, const Origin& origin) {
  const std::vector<std::string_view> cells = split(line, '|');
  Record record{{{.key = "QOS", .value = std::string(cells.front()), .origin = origin}}};
  if (cells.size() != columns.size() || cells.front().empty()) {
    return record.head().mistake(fmt::format("it has {} columns, and the header {}", cells.size(), columns.size()),
                                 kHowToMake);
  }
  for (std::size_t i = 1; i < cells.size(); ++i) {
    if (std::ranges::count(kBlankCells, cells[i]) == 0)
      record.settings.push_back({.key = std::string(columns[i]), .value = std::string(cells[i]), .origin = origin});
  }
  return record;
}

}  // namespace

Result<std::vector<Record>> read_accounting_file(const std::string& path) {
  MUSTER_ASSIGN(std::string bytes, read_file(path, kMostBytes));
  const std::string text = clean_saved_text(std::move(bytes)).text;
  std::vector<Record> records;
  std::vector<std::string_view> columns;
  Origin origin{.file = path};
  for (const std::string_view written : split(text, '\n')) {
    ++origin.line;
    const std::string_view line = trim(written);
    if (line.empty() || line.starts_with('#')) continue;
    if (line.starts_with("Name|")) {
      columns = split(line, '|');
    } else if (!columns.empty() && line.find('|') < line.find(" - ")) {
      MUSTER_ASSIGN(records.emplace_back(), read_qos_row(line, columns, origin));
    } else {
      MUSTER_ASSIGN(records.emplace_back(), read_dump_line(line, origin));
    }
  }
  if (records.empty()) return fail(Errc::kBadValue, in_quotes(path) + " holds no account or QOS", kHowToMake);
  return records;
}

}  // namespace muster::admin::importer
