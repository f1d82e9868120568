#pragma once

#include <optional>
#include <span>
#include <vector>

#include "scheduler/fit.h"
#include "scheduler/packing.h"

namespace muster {

// Chooses hosts among the offers, and what to take on each. Jobs and their steps are both placed by this.
// It prefers the fewest hosts, under the fewest switches, and among those the fullest, which keeps empty ones free for
// large jobs. The allocation is in host order.
[[nodiscard]] std::optional<Allocation> place(const Demand& demand, std::span<const Offer> offers,
                                              const RequestMix* mix = nullptr);

// Offers of a partition's hosts. `room_of(index, host)` gives each one's room, or null to leave it out.
[[nodiscard]] std::vector<Offer> offers_in(const Partition& partition, const Inventory& inventory,
                                           const auto& room_of) {
  std::vector<Offer> offers;
  offers.reserve(partition.hosts.size());
  for (const HostIndex index : partition.hosts) {
    if (const Room* room = room_of(index, inventory.hosts()[index]))
      offers.push_back(offer_of(index, *room, inventory));
  }
  return offers;
}

enum class Hosts : bool { kInService, kAll };

// Where the demand would go if nothing else ran in the partition.
[[nodiscard]] std::optional<Allocation> place_when_idle(const Demand& demand, const Partition& partition,
                                                        const Inventory& inventory, Hosts which);

// Whether it would fit among these hosts if nothing else ran there, and with Hosts::kAll no device were out of service.
[[nodiscard]] bool fits_when_idle(const Demand& demand, const HostSet& hosts, const Inventory& inventory, Hosts which);

// Those that could carry a part of it with the devices that they have in service.
[[nodiscard]] HostSet capable_hosts(const Demand& demand, const Inventory& inventory);

}  // namespace muster
