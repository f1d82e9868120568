#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "cli/report/spelling.h"
#include "model/queries.h"

namespace muster::cli {

struct HistoryContext {
  std::string_view cluster;
  TimePoint now;
  SizeStyle sizes;
  std::span<const JobRef> asked_for;
  std::optional<TimePoint> cut_before;  // --truncate
  std::optional<TimePoint> cut_after;
};

// A job, or one of its steps.
struct HistoryRow {
  const HistoryContext* context{};
  const JobView* view{};
  const Step* step{};  // Null in the job's own row.
  // For sstat: what a running step's processes hold now. With it, the step's usage is what it has come to so far.
  std::optional<std::uint64_t> live_memory_kib{};

  [[nodiscard]] const Job& job() const { return view->job; }
  [[nodiscard]] const JobSpec& spec() const { return *view->job.spec; }
};

// What becomes of a value that is wider than its column.
enum class Overflow : std::uint8_t { kMarked, kCut, kKept };

struct HistoryField {
  std::string_view name;
  int width{};  // Negative if it is aligned left.
  std::string (*text)(const HistoryRow&){};
  Overflow overflow{};
  bool only_by_name{};  // Muster's own are in neither ALL nor --helpformat, whose columns scripts count.
};

// In the order that abbreviations are tried.
[[nodiscard]] std::span<const HistoryField> history_fields();
[[nodiscard]] std::span<const HistoryField> status_fields();  // sstat's

}  // namespace muster::cli
