#include "scheduler/priority.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace muster {
namespace {

std::int64_t points(std::uint32_t weight, double factor) { return std::llround(weight * std::clamp(factor, 0.0, 1.0)); }

// Both of these fall by the same step with each doubling, so that a minute and an hour differ as an hour and days do.
double fair_share_factor(double ratio) { return (8 - std::log2(ratio + (1.0 / 16))) / 12; }
double shortness_factor(Seconds limit) {
  return 1 - (std::log2(std::max(static_cast<double>(limit.count()) / 60, 1.0)) / 16);
}

PriorityParts steady_parts(const Job& job, bool has_backlog, const Policy& policy) {
  const JobSpec& spec = *job.spec;
  if (spec.priority) return {.base = *spec.priority};
  const QosConfig* qos = policy.find_qos(spec.qos());
  PriorityParts parts{.base = kUsualPriority, .qos = qos != nullptr ? qos->priority : 0, .nice = spec.nice};
  const Scheduling& rules = policy.scheduling;
  if (rules.order == QueueOrder::kArrival) return parts;

  parts.base -= std::int64_t{rules.age_weight} + rules.fair_share_weight + rules.shortness_weight;
  // Work does not become short by being cut into many jobs, and the shares should decide between two backlogs.
  const double shortness = shortness_factor(job.time_limit);
  parts.shortness = points(rules.shortness_weight, has_backlog ? 0.5 + ((shortness - 0.5) / 8) : shortness);
  return parts;
}

std::int64_t total_of(const PriorityParts& parts) {
  return parts.base + parts.age + parts.fair_share + parts.shortness + parts.qos - parts.nice;
}

}  // namespace

PriorityParts priority_parts(const Job& job, const FairShare& fair_share, const Policy& policy, TimePoint now) {
  const Scheduling& rules = policy.scheduling;
  if (job.spec->priority || rules.order == QueueOrder::kArrival) return steady_parts(job, false, policy);
  const Payer payer = Payer::of(job, policy);
  const bool has_backlog = fair_share.has_backlog(payer);
  PriorityParts parts = steady_parts(job, has_backlog, policy);
  const std::chrono::duration<double> waited = now - job.eligible_time.value_or(now);
  if (!has_backlog) parts.age = points(rules.age_weight, waited / rules.overdue_after);
  parts.fair_share = fair_share_points(payer, fair_share, policy);
  return parts;
}

std::int64_t steady_priority(const Job& job, const Policy& policy) { return total_of(steady_parts(job, true, policy)); }

std::int64_t fair_share_points(const Payer& payer, const FairShare& fair_share, const Policy& policy) {
  if (policy.scheduling.order == QueueOrder::kArrival) return 0;
  return points(policy.scheduling.fair_share_weight, fair_share_factor(fair_share.ratio(payer)));
}

std::uint32_t sum_of(const PriorityParts& parts) {
  return static_cast<std::uint32_t>(
      std::clamp<std::int64_t>(total_of(parts), 1, std::numeric_limits<std::uint32_t>::max()));
}

}  // namespace muster
