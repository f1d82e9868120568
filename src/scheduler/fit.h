#pragma once

#include <optional>

#include "scheduler/demand.h"

// What one host can do for a demand.
namespace muster {

struct Offer {
  HostIndex index{};
  const HostConfig* host{};
  const Room* room{};
  std::optional<std::uint32_t> build;  // Given this, a run of like offers is tried out once.
};

[[nodiscard]] inline Offer offer_of(HostIndex index, const Room& room, const Inventory& inventory) {
  return {.index = index, .host = &inventory.hosts()[index].config, .room = &room, .build = inventory.build_of(index)};
}

// The part of a demand that falls to one host.
struct Load {
  std::uint32_t tasks{};
  std::uint32_t pooled_devices{};  // Of Demand::devices_per_job.
};

// The least that the host must carry, if it is among the job's.
[[nodiscard]] Load least_load(const Demand& demand, HostIndex host);

// The most tasks and the most pooled devices that the offer can carry, each with the other at its least.
[[nodiscard]] std::optional<Load> capacity(const Demand& demand, const Offer& offer);

// What the host would carry if it were the first to be chosen.
[[nodiscard]] Load likely_load(const Demand& demand, Load most);

// The CPUs, memory and devices that carry the load, if the offer has them.
[[nodiscard]] std::optional<HostShare> fit(const Demand& demand, const Offer& offer, Load load);

}  // namespace muster
