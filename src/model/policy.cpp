#include "model/policy.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "base/units.h"

namespace muster {
namespace {

template <class Item>
const Item* named(const std::vector<Item>& items, std::string_view name) {
  const auto found = std::ranges::find(items, name, &Item::name);
  return found == items.end() ? nullptr : &*found;
}

// An enum from a newer release reads as the first.
template <std::size_t Size>
std::string_view word_for(const std::array<std::string_view, Size>& words, auto value) {
  return words.at(std::to_underlying(value) < Size ? std::to_underlying(value) : 0);
}

}  // namespace

std::optional<Span> Reservation::next_span(TimePoint time) const {
  if (time < end) return Span{.from = start, .until = end};
  if (repeat == Seconds{0}) return std::nullopt;
  const auto shift = repeat * (((time - end) / repeat) + 1);
  return Span{.from = start + shift, .until = end + shift};
}

const AccountConfig* Policy::find_account(std::string_view name) const { return named(accounts, name); }
const QosConfig* Policy::find_qos(std::string_view name) const { return named(qos, name); }

std::vector<const AccountConfig*> Policy::lineage(std::string_view account) const {
  std::vector<const AccountConfig*> found;
  for (const AccountConfig* next = find_account(account); next != nullptr; next = find_account(next->parent)) {
    found.push_back(next);
  }
  return found;
}

bool Policy::is_within(std::string_view account, std::string_view ancestor) const {
  return std::ranges::count(lineage(account), ancestor, &AccountConfig::name) > 0;
}

bool Policy::includes(const Audience& audience, const Person& person, std::string_view account) const {
  return std::ranges::count(audience.users, person.name) > 0 ||
         std::ranges::find_first_of(audience.groups, person.groups) != audience.groups.end() ||
         std::ranges::any_of(audience.accounts, [&](const std::string& name) { return is_within(account, name); });
}

std::optional<std::uint32_t> Policy::quota_in(std::string_view account) const {
  for (const AccountConfig* each : lineage(account)) {
    if (each->quota) return each->quota;
  }
  return quota;
}

std::string describe_amount(const Limit& limit, std::int64_t amount) {
  if (limit.measure == Measure::kMemory) return format_memory({amount}) + " of memory";
  constexpr auto kNouns = std::to_array<std::string_view>({"running job", "submitted job", "CPU", "", "GPU", "node"});
  return fmt::format("{} {}{}{}", amount, limit.gpu_type.empty() ? "" : limit.gpu_type + " ",
                     word_for(kNouns, limit.measure), amount == 1 ? "" : "s");
}

std::string describe(const Limit& limit) {
  constexpr auto kPer = std::to_array<std::string_view>({"all jobs", "each user", "each account", "each job"});
  constexpr auto kScopes = std::to_array<std::string_view>({"cluster", "account ", "QOS ", "partition "});
  return fmt::format("{} for {} in the {}{}", describe_amount(limit, limit.most), word_for(kPer, limit.per),
                     word_for(kScopes, limit.scope), limit.name);
}

std::string reason_for(const Limit& limit) {
  // Slurm puts a partition's limits in a QOS, so they go by that name.
  const bool of_account = limit.scope == LimitScope::kAccount || limit.scope == LimitScope::kCluster;
  const std::string_view owner = of_account ? "Assoc" : "QOS";
  constexpr auto kMeasures = std::to_array<std::string_view>({"Jobs", "SubmitJobs", "Cpu", "Mem", "GRES", "Node"});
  const std::string_view measure = word_for(kMeasures, limit.measure);
  const bool is_gres = limit.measure == Measure::kGpus;
  if (limit.per == LimitPer::kJob) {
    return fmt::format("{}Max{}PerJob{}", owner, measure, is_gres || limit.measure == Measure::kMemory ? "" : "Limit");
  }
  if (of_account && limit.per == LimitPer::kUser && limit.measure == Measure::kJobs) return "AssocMaxJobsLimit";
  if (of_account || limit.per == LimitPer::kAll)
    return fmt::format("{}Grp{}{}", owner, measure, is_gres ? "" : "Limit");
  const bool per_user = limit.per == LimitPer::kUser;
  if (limit.measure == Measure::kMemory) return per_user ? "QOSMaxMemoryPerUser" : "MaxMemoryPerAccount";
  return per_user ? fmt::format("QOSMax{}PerUser{}", measure, is_gres ? "" : "Limit")
                  : fmt::format("Max{}PerAccount", measure);
}

}  // namespace muster
