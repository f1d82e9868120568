#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cli/report/plain_table.h"
#include "model/job_filter.h"
#include "model/queries.h"
#include "model/telemetry.h"

namespace muster::wire {
class Client;
}

// What a job asked for, what it used, and what to ask for next time.
namespace muster::cli {

// A job, or one task of an array, that has started.
struct Run {
  Job job;
  Seconds elapsed{};
  bool ran_out_of_memory{};  // It, or one of its steps.
  std::optional<Milli> mean_cpus;
  std::optional<Milli> peak_cpus;        // Only from samples that cover enough of it.
  std::optional<Mebibytes> peak_memory;  // On the fullest host.
  bool memory_is_certain{};              // Otherwise the peak may have been higher.
  std::optional<std::uint32_t> device_load_percent;
  std::optional<Mebibytes> peak_device_memory;  // On the fullest one.
  std::optional<std::uint32_t> busy_devices;    // Only if each was measured for long enough.
  JobUsage usage;
};

[[nodiscard]] Run assess(const JobView& view, JobUsage usage, TimePoint now);

// The most that its partition gives.
struct Ceilings {
  Seconds time = kUnlimited;
  std::optional<Mebibytes> memory;
};

[[nodiscard]] Ceilings ceilings_of(const ClusterView& cluster, std::string_view partition_name);

struct Advice {
  std::vector<std::string> flags;
  std::vector<std::string> notes;
};

// It asks for less only on the word of runs that completed, and only of what was measured in them.
[[nodiscard]] Advice suggest(std::span<const Run> runs, const Ceilings& ceilings);

// One resource, over all the runs.
struct Comparison {
  std::string_view label;
  std::string_view key;  // For JSON, with its unit.
  std::string (*spell)(std::int64_t){};
  std::int64_t per_unit = 1;  // How many of these numbers make one of the key's unit.
  std::optional<std::int64_t> asked;
  std::vector<std::int64_t> used;  // In order of size; only the runs where it was measured.

  [[nodiscard]] std::int64_t median() const { return used[used.size() / 2]; }
};

[[nodiscard]] std::vector<Comparison> compare(std::span<const Run> runs);

struct JobReport {
  std::string id;
  std::string name;
  Uid uid{};
  std::vector<std::string> modules;          // That it started with; for its owner and admins.
  std::map<JobState, std::uint32_t> states;  // Of all its tasks, started or not.
  bool is_array{};
  std::vector<Run> runs;  // Never empty.
  Advice suggestion;
};

[[nodiscard]] Result<JobReport> make_report(wire::Client& client, const JobRef& ref);
[[nodiscard]] Lines report_lines(const JobReport& report, bool unicode);

// Bars over time, up to `top`, above an axis that has a '?' wherever there is no value.
[[nodiscard]] Lines chart(std::span<const std::optional<std::int64_t>> values, std::int64_t top, bool unicode);

}  // namespace muster::cli
