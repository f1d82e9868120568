#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cli/report/report_options.h"
#include "cli/report/sacct_layout.h"

namespace muster::cli {

struct CountRange {
  std::int64_t least{};
  std::int64_t most{};
};

struct HistorySettings : ReportSettings {
  bool list_fields{};
  bool brief{};
  bool long_form{};
  bool all_users{};
  bool only_jobs{};
  bool duplicates{};
  bool truncate{};
  bool scripts{};
  bool environments{};
  std::string format;
  Parsable parsable{};
  std::string delimiter = "|";
  SizeStyle sizes;

  // The controller applies these.
  JobFilter filter;
  std::optional<TimePoint> from;
  std::optional<TimePoint> until;

  // sacct applies these.
  std::vector<Gid> groups;
  std::vector<std::string> constraints;
  std::vector<std::string> flags;
  std::vector<std::string> qos;
  std::vector<std::string> reasons;
  std::optional<CountRange> cpus;
  std::optional<CountRange> nodes;
  std::optional<Seconds> least_time_limit;
  std::optional<Seconds> most_time_limit;
};

[[nodiscard]] Result<HistorySettings> read_history_settings(Arguments arguments);
void print_history_help();

}  // namespace muster::cli
