#include "cli/sharing/usage_tally.h"

#include <algorithm>

#include "base/text.h"

namespace muster::cli {
namespace {

using Hours = std::chrono::duration<double, std::chrono::hours::period>;

double times(Milli amount, double hours) { return static_cast<double>(amount.value) / kWhole.value * hours; }

// Absent if the attempt did not run in the period. Of a suspension that is over only the length is known, so it is
// spread evenly over the attempt.
std::optional<double> hours_within(const Job& job, const Span& period, TimePoint now) {
  if (!job.start_time || job.allocation.empty()) return std::nullopt;
  const TimePoint start = *job.start_time;
  const TimePoint end = std::max(job.suspended_since.value_or(job.end_time.value_or(now)), start);
  if (start == end) return period.contains(start) ? std::optional(0.0) : std::nullopt;
  if (!period.overlaps({.from = start, .until = end})) return std::nullopt;
  const double awake = std::max(1 - (Hours(job.suspended_for) / Hours(end - start)), 0.0);
  return Hours(std::min(end, period.until) - std::max(start, period.from)).count() * awake;
}

void add_attempt(UsageSum& sum, const Job& job, double hours) {
  if (std::exchange(sum.last_job, job.id) != job.id) ++sum.jobs;
  for (const HostShare& share : job.allocation) {
    sum.cpu_hours += times(share.cpus, hours);
    for (const DeviceShare& device : share.devices)
      sum.device_hours[{.kind = device.kind, .type = to_lower(device.type)}] += times(device.amount, hours);
  }
}

}  // namespace

double UsageSum::hours_of(std::string_view kind) const {
  double sum = 0;
  for (const auto& [device, hours] : device_hours) sum += device.kind == kind ? hours : 0;
  return sum;
}

void UsageTally::add(const Job& job) {
  const std::optional<double> hours = hours_within(job, period_, now_);
  if (!hours) return;
  UsageKey key;
  if (grouping_ != TallyBy::kAccount) key.uid = job.uid;
  if (grouping_ != TallyBy::kUser) key.account = job.spec->account;
  add_attempt(rows_[key], job, *hours);
  add_attempt(total_, job, *hours);
}

}  // namespace muster::cli
