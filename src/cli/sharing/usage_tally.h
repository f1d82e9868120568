#pragma once

#include <map>
#include <optional>
#include <string>

#include "model/job.h"
#include "model/policy.h"

// Adds up what jobs held during a period.
namespace muster::cli {

enum class TallyBy : std::uint8_t { kBoth, kUser, kAccount };

// Whatever is not grouped by is left empty.
struct UsageKey {
  std::optional<Uid> uid;
  std::string account;
  auto operator<=>(const UsageKey&) const = default;
};

struct DeviceType {
  std::string kind;
  std::string type;  // In lower case; may be empty.
  auto operator<=>(const DeviceType&) const = default;
};

struct UsageSum {
  std::uint64_t jobs{};  // Each task of an array is one, and so are all attempts of a job together.
  double cpu_hours{};
  std::map<DeviceType, double> device_hours;
  std::optional<JobId> last_job;

  [[nodiscard]] double hours_of(std::string_view kind) const;
};

class UsageTally {
 public:
  UsageTally(Span period, TallyBy grouping, TimePoint now) : period_(period), grouping_(grouping), now_(now) {}

  // One attempt. Those of a job must come one after the other.
  void add(const Job& job);

  [[nodiscard]] const Span& period() const { return period_; }
  [[nodiscard]] TallyBy grouping() const { return grouping_; }
  [[nodiscard]] const std::map<UsageKey, UsageSum>& rows() const { return rows_; }
  [[nodiscard]] const UsageSum& total() const { return total_; }

 private:
  Span period_;
  TallyBy grouping_;
  TimePoint now_;
  std::map<UsageKey, UsageSum> rows_;
  UsageSum total_;
};

}  // namespace muster::cli
