#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "cli/report/sacct_fields.h"

// The columns of sacct and sstat, which are asked for and laid out by rules of their own.
namespace muster::cli {

struct HistoryColumn {
  const HistoryField* field{};
  std::size_t width{};
  bool right{};
};

// "JobID,jobname%30,State%-12" or "ALL". The start of a name will do.
[[nodiscard]] Result<std::vector<HistoryColumn>> parse_history_format(
    std::string_view text, std::span<const HistoryField> fields = history_fields());

enum class Parsable : std::uint8_t { kNo, kDelimiterAfterEach, kDelimiterBetween };

struct HistoryLayout {
  std::vector<HistoryColumn> columns;
  Parsable parsable{};
  std::string delimiter;

  [[nodiscard]] std::string header() const;
  [[nodiscard]] std::string line(const HistoryRow& row) const;
  [[nodiscard]] std::string line(const std::function<std::string(std::string_view field)>& value_of) const;
  [[nodiscard]] bool shows(std::string_view field) const;
};

// For --helpformat.
[[nodiscard]] std::string list_history_fields(std::span<const HistoryField> fields = history_fields());

}  // namespace muster::cli
