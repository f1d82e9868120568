#include "sim/pack.h"

#include <random>

#include "scheduler/placement.h"
#include "scheduler/shortlist.h"
#include "scheduler/studies.h"

namespace muster::sim {
namespace {

class Packer {
 public:
  Packer(std::span<const HostConfig> nodes, bool by_mix)
      : inventory_(Config{.hosts = {nodes.begin(), nodes.end()}}), by_mix_(by_mix) {
    for (const Host& host : inventory_.hosts()) {
      offers_.push_back(offer_of(static_cast<HostIndex>(offers_.size()), host.free, inventory_));
    }
  }

  [[nodiscard]] double part_taken(const auto& amount_in) const {
    const std::int64_t all = sum(&Host::whole, amount_in);
    return static_cast<double>(all - sum(&Host::free, amount_in)) / static_cast<double>(all);
  }

  [[nodiscard]] std::int64_t sum(Room Host::* room, const auto& amount_in) const {
    std::int64_t total = 0;
    for (const Host& host : inventory_.hosts()) total += amount_in(host.*room);
    return total;
  }

  // As the controller does: the mix hears of a request, and then it is placed.
  bool take(const Resources& resources) {
    if (by_mix_) mix_.note(resources, inventory_);
    const auto [known, added] = demands_.try_emplace(resources);
    Result<Demand>& demand = known->second;
    if (added) demand = Studies().demand_of(resources, inventory_);
    if (!demand) return false;
    std::optional<Allocation> allocation = place(*demand, shortlist(*demand), &mix_);
    if (!allocation) allocation = place(*demand, offers_, &mix_);
    if (allocation) {
      inventory_.find_host(allocation->front().host)->free.take(allocation->front());
    } else {
      demand = std::unexpected(Error{});  // Room only shrinks, so it will never fit.
    }
    return allocation.has_value();
  }

 private:
  // That of a job which has a pass to itself.
  [[nodiscard]] std::vector<Offer> shortlist(const Demand& demand) const {
    const Bulk need = Bulk::even_part_of(demand);
    std::vector<Shortlister::Entry> entries;
    for (const Offer& offer : offers_) {
      const Bulk free = Bulk::of(*offer.room, *offer.host);
      if (free.covers(need) && (*demand.capable)[offer.index]) entries.emplace_back(free, offer.index);
    }
    if (!Shortlister::suits(demand, entries.size(), inventory_)) return {};
    std::vector<Offer> offers;
    for (const HostIndex host : Shortlister().choose(demand, std::move(entries), false))
      offers.push_back(offers_[host]);
    return offers;
  }

  Inventory inventory_;
  bool by_mix_;
  RequestMix mix_;
  std::vector<Offer> offers_;
  std::map<Resources, Result<Demand>> demands_;
};

std::int64_t gpus_in(const Room& room) {
  Milli total;
  for (const Milli amount : room.devices) total += amount;
  return total.value;
}

}  // namespace

Packed pack(std::span<const HostConfig> nodes, std::span<const Pod> pods, const PackTrial& trial) {
  // std::shuffle and the distributions differ between libraries, and a seed must mean the same everywhere.
  std::mt19937_64 random(trial.seed);
  std::vector<const Pod*> order;
  for (const Pod& pod : pods) {
    order.push_back(&pod);
    std::swap(order.back(), order[random() % order.size()]);
  }

  Packer packer(nodes, trial.by_mix);
  Packed packed;
  Milli left{packer.sum(&Host::whole, gpus_in) * trial.load_percent / 100};
  for (std::size_t next = 0;; ++next) {
    const Pod& pod = next < order.size() ? *order[next] : pods[random() % pods.size()];
    if (pod.gpus > left) break;
    left -= pod.gpus;
    ++(packer.take(pod.resources) ? packed.placed : packed.dropped);
  }
  packed.gpus = packer.part_taken(gpus_in);
  packed.cpus = packer.part_taken([](const Room& room) { return room.cpus.value; });
  packed.memory = packer.part_taken([](const Room& room) { return room.memory.value; });
  return packed;
}

}  // namespace muster::sim
