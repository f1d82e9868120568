#include "cluster/reservation_fit.h"

#include <algorithm>

#include <fmt/core.h>

#include "model/policy_rules.h"
#include "scheduler/placement.h"

namespace muster::cluster {
namespace {

constexpr std::string_view kUnusable = "Requested reservation not usable now";

TimePoint first_chance(const Core& core, const JobSpec& spec) {
  return std::max(core.now(), spec.begin.value_or(core.now()));
}

bool fits_on(const Demand& demand, const Partition& partition, const Inventory& inventory, const auto& may_use) {
  const auto room_of = [&](HostIndex index, const Host& host) { return may_use(index) ? &host.whole : nullptr; };
  return place(demand, offers_in(partition, inventory, room_of)).has_value();
}

// The most time that a job could have in it. Absent if it is over by then.
std::optional<Seconds> time_left_in(const Reservation& reservation, TimePoint from) {
  const std::optional<Span> span = reservation.next_span(from);
  if (!span) return std::nullopt;
  const bool comes_again = reservation.repeat != Seconds{0};
  return std::chrono::ceil<Seconds>(span->until - (comes_again ? span->from : std::max(span->from, from)));
}

// Maintenance may overlap it, and so take away the end of every round.
bool has_clear_stretch(const Core& core, const JobSpec& spec, const Demand& demand, const ReservedHosts& own) {
  constexpr int kRounds = 64;
  const Inventory& inventory = core.inventory();
  const auto fits_from = [&](TimePoint start, Span round) {
    return std::ranges::any_of(spec.resources->partitions, [&](const std::string& name) {
      const Partition& partition = *inventory.find_partition(name);
      const Seconds length = spec.time_min.value_or(spec.time_limit.value_or(partition.default_time()));
      const Span run{.from = start,
                     .until = std::min({start + length, round.until, spec.deadline.value_or(round.until)})};
      return fits_on(demand, partition, inventory, [&](HostIndex index) {
        const auto is_in_way = [&](const ReservedHosts& other) {
          const std::optional<Span> next = other.config.next_span(start);
          return &other != &own && other.hosts[index] && next && next->overlaps(run);
        };
        return own.hosts[index] && std::ranges::none_of(inventory.reservations(), is_in_way);
      });
    });
  };
  const TimePoint first = first_chance(core, spec);
  std::optional<Span> round = own.config.next_span(first);
  for (int i = 0; round && i < kRounds; ++i, round = own.config.next_span(round->until)) {
    const TimePoint from = std::max(round->from, first);
    if (fits_from(from, *round)) return true;
    for (const ReservedHosts& other : inventory.reservations()) {
      const std::optional<Span> next = other.config.next_span(from);
      if (next && next->until < round->until && fits_from(next->until, *round)) return true;
    }
  }
  return false;
}

Result<> check_own(const Core& core, const JobSpec& spec, const Demand& demand, const ReservedHosts& own) {
  const std::string& name = own.config.name;
  const std::optional<Seconds> left = time_left_in(own.config, first_chance(core, spec));
  if (!left) {
    return fail(
        Errc::kNeverFits,
        fmt::format("{}: {} ends at {}, before the job may begin", kUnusable, name, format_time(own.config.end)),
        "leave out --reservation, or give an earlier --begin");
  }
  if (spec.time_min > left) {
    return fail(Errc::kNeverFits,
                fmt::format("{}: {} leaves {}, which is less than --time-min", kUnusable, name, format_duration(*left)),
                "lower --time-min, or leave out --reservation");
  }
  const Inventory& inventory = core.inventory();
  const auto is_reserved = [&](HostIndex index) -> bool { return own.hosts[index]; };
  std::vector<std::string> fitting;
  for (const Partition& partition : inventory.partitions()) {
    if (fits_on(demand, partition, inventory, is_reserved)) fitting.push_back(partition.config.name);
  }
  if (std::ranges::find_first_of(fitting, spec.resources->partitions) != fitting.end()) {
    if (has_clear_stretch(core, spec, demand, own)) return {};
    return fail(Errc::kNeverFits, fmt::format("{}: in {} the job would run into maintenance", kUnusable, name),
                "lower --time, or leave out --reservation; `sinfo -T` gives the times of both");
  }
  std::vector<HostIndex> hosts = inventory.everyone();
  std::erase_if(hosts, std::not_fn(is_reserved));
  return fail(
      Errc::kNeverFits,
      fmt::format("Requested node configuration is not available: the reservation {} has {}, and the job does "
                  "not fit on those of them that are in {}",
                  name, hosts.empty() ? "no host" : inventory.hostlist(hosts), some_of(spec.resources->partitions)),
      fitting.empty() ? "ask for less, or leave out --reservation" : "it would fit in " + some_of(fitting));
}

// Whether it holds its hosts for part of any stretch this long that begins at `from` or later.
bool leaves_no_gap(const Reservation& reservation, TimePoint from, Seconds length) {
  return reservation.repeat != Seconds{0} && gap_of(reservation) < length &&
         reservation.next_span(from)->from < from + length;
}

Result<> check_gaps(const Core& core, const JobSpec& spec, const Demand& demand) {
  const Inventory& inventory = core.inventory();
  const Reservation* culprit = nullptr;
  Seconds length{};
  for (const std::string& name : spec.resources->partitions) {
    const Partition& partition = *inventory.find_partition(name);
    if (!fits_on(demand, partition, inventory, [](HostIndex) { return true; })) continue;
    length = spec.time_limit.value_or(partition.default_time());
    const auto has_gap = [&](HostIndex index) {
      return std::ranges::none_of(inventory.reservations(), [&](const ReservedHosts& reserved) {
        const bool blocks = reserved.hosts[index] && leaves_no_gap(reserved.config, first_chance(core, spec), length);
        if (blocks) culprit = &reserved.config;
        return blocks;
      });
    };
    if (fits_on(demand, partition, inventory, has_gap)) return {};
  }
  if (culprit == nullptr) return {};
  return fail(Errc::kNeverFits,
              fmt::format("Requested time limit is invalid (missing or exceeds some limit): {} is over the {} between "
                          "the rounds of the reservation {}",
                          format_duration(length), format_duration(gap_of(*culprit)), culprit->name),
              "lower --time; with --requeue-on-timeout a job that saves its work goes on afterwards");
}

}  // namespace

Result<> check_reservation_fit(const Core& core, const JobSpec& spec) {
  const Inventory& inventory = core.inventory();
  const ReservedHosts* own = spec.in_reservation ? inventory.find_reservation(spec.reservation()) : nullptr;
  const auto repeats = [](const Reservation& reservation) { return reservation.repeat != Seconds{0}; };
  // A deadline shortens the job to what is left.
  const bool needs_gap =
      !spec.in_reservation && !spec.deadline && std::ranges::any_of(core.policy().reservations, repeats);
  if (own == nullptr && !needs_gap) return {};
  MUSTER_ASSIGN(const Demand demand, make_demand(spec.resources, inventory));
  return own != nullptr ? check_own(core, spec, demand, *own) : check_gaps(core, spec, demand);
}

std::optional<std::string> cut_short_by_reservation(const Core& core, const JobSpec& spec) {
  const ReservedHosts* own = spec.in_reservation ? core.inventory().find_reservation(spec.reservation()) : nullptr;
  if (own == nullptr || spec.defaulted.time_limit) return std::nullopt;
  const std::optional<Seconds> left = time_left_in(own->config, first_chance(core, spec));
  if (!left || spec.time_limit <= left) return std::nullopt;
  return fmt::format("the job is stopped when the reservation {} ends, so it has {} at most", own->config.name,
                     format_duration(*left));
}

}  // namespace muster::cluster
