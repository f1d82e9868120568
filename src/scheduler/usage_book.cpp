#include "scheduler/usage_book.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/text.h"

namespace muster {
namespace {

double decay(TimePoint from, TimePoint until, Seconds half_life) {
  return std::exp2(-std::chrono::duration<double>(std::max(until - from, Milliseconds{0})) / half_life);
}

// What a job of this cost comes to if it runs for ever.
double ceiling(Milli rate, Seconds half_life) {
  return static_cast<double>(rate.value) / kWhole.value * static_cast<double>(half_life.count()) / std::numbers::ln2;
}

void bring_forward(UsageBook::Entry& entry, TimePoint time, Seconds half_life) {
  const double left = decay(entry.time, time, half_life);
  entry.past *= left;
  entry.ahead *= left;
  entry.time = std::max(entry.time, time);
}

}  // namespace

Payer Payer::of(const Job& job, const Policy& policy) {
  return {.account = policy.find_account(job.spec->account) != nullptr ? job.spec->account : "", .uid = job.uid};
}

Milli cost_of(const Allocation& allocation, const Scheduling& scheduling) {
  Milli cost;
  for (const HostShare& share : allocation) {
    cost += share.cpus;
    for (const DeviceShare& device : share.devices) {
      const auto is_its = [&](const GpuCost& each) { return equals_ignoring_case(each.type, device.type); };
      const auto typed = std::ranges::find_if(scheduling.gpu_costs, is_its);
      cost += device.amount * (typed != scheduling.gpu_costs.end() ? typed->cpus : scheduling.gpu_cost);
    }
  }
  return cost;
}

double UsageBook::Entry::cpu_seconds(TimePoint now, Seconds half_life) const {
  return std::max(((past - ahead) * decay(time, now, half_life)) + ceiling(rate, half_life), 0.0);
}

void UsageBook::restore(const PastUsage& past) {
  entries_[{.account = past.account, .uid = past.uid}] = {.past = static_cast<double>(past.cpu_milliseconds) / 1000,
                                                          .time = past.time};
}

void UsageBook::forget_running() {
  for (auto& [payer, entry] : entries_) entry = {.past = entry.past, .time = entry.time};
}

void UsageBook::count(const Job& job, const Policy& policy, int sign) {
  const Seconds half_life = policy.scheduling.half_life;
  const Milli rate = cost_of(job.allocation, policy.scheduling) * sign;
  Entry& entry = entries_[Payer::of(job, policy)];
  bring_forward(entry, *job.start_time, half_life);
  entry.rate += rate;
  entry.ahead += ceiling(rate, half_life) * decay(*job.start_time, entry.time, half_life);
  if (entry.rate == Milli{}) entry.ahead = 0;  // Rounding must not add up.
}

PastUsage UsageBook::close(const Job& job, const Policy& policy) {
  const Seconds half_life = policy.scheduling.half_life;
  Payer payer = Payer::of(job, policy);
  Entry& entry = entries_[payer];
  bring_forward(entry, *job.end_time, half_life);
  entry.past += ceiling(cost_of(job.allocation, policy.scheduling), half_life) *
                (decay(*job.end_time, entry.time, half_life) - decay(*job.start_time, entry.time, half_life));
  return {.account = std::move(payer.account),
          .uid = payer.uid,
          .cpu_milliseconds = std::llround(entry.past * 1000),
          .time = entry.time};
}

}  // namespace muster
