#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/ids.h"
#include "base/result.h"
#include "base/time.h"

namespace muster {

enum class DependencyKind : std::uint8_t {
  kAfter,
  kAfterAny,
  kAfterOk,
  kAfterNotOk,
  kAfterCorresponding,
  kAfterBurstBuffer,  // There are no burst buffers, so this is kAfterAny.
  kSingleton,
};

enum class Verdict : std::uint8_t { kUnfulfilled, kFulfilled, kFailed };

struct Condition {
  DependencyKind kind{};
  JobId job{};
  std::optional<std::uint32_t> task;
  Seconds delay{};  // after:JOB+MINUTES
  Verdict verdict{};
  bool whole_array{};
  std::optional<TimePoint> due;  // When the delay runs out, once the job has started.
  bool operator==(const Condition&) const = default;
  MUSTER_FIELDS(kind, job, task, delay, verdict, whole_array, due)
};

struct Dependencies {
  std::vector<Condition> conditions;
  bool any{};  // Joined by "?" in place of ",".
  MUSTER_FIELDS(conditions, any)

  [[nodiscard]] Verdict verdict() const;
};

// "afterok:1:2,afterany:3_7,singleton". Empty text and "0" give none.
[[nodiscard]] Result<Dependencies> parse_dependencies(std::string_view text);

// What is still awaited, as squeue shows it: "afterok:1(unfulfilled)". Empty if nothing is.
[[nodiscard]] std::string format_dependencies(const Dependencies& dependencies);

}  // namespace muster
