#include "scheduler/device_choice.h"

#include <algorithm>
#include <tuple>

#include "base/text.h"

namespace muster {
namespace {

using Indices = std::vector<std::uint32_t>;

constexpr int kFarthest = std::to_underlying(Distance::kFar);
constexpr std::size_t kMostSearched = 64;  // The search is cubic.

int distance(const HostConfig& host, std::uint32_t a, std::uint32_t b) {
  const std::vector<Distance>& known = host.devices[a].distances;
  const int value = b < known.size() ? std::to_underlying(known[b]) : 0;
  return value == 0 ? kFarthest : std::min(value, kFarthest);
}

// Lower is better: the longest way within the group, all ways together, and then the links that it cuts to devices
// that stay free, so that a small job does not split a pair that a larger one could use.
auto cost_of(const HostConfig& host, const Indices& group, const Indices& free) {
  int longest = 0;
  int total = 0;
  int cut = 0;
  for (const std::uint32_t member : group) {
    for (const std::uint32_t other : group) {
      if (other == member) continue;
      longest = std::max(longest, distance(host, member, other));
      total += distance(host, member, other);
    }
    for (const std::uint32_t other : free) {
      if (std::ranges::count(group, other) == 0) cut += kFarthest - distance(host, member, other);
    }
  }
  return std::tuple(longest, total, cut);
}

Indices grow_from(const HostConfig& host, Indices group, Indices free, std::size_t size) {
  std::erase(free, group.back());
  while (group.size() < size) {
    const auto nearest = std::ranges::min_element(free, {}, [&](std::uint32_t candidate) {
      int total = 0;
      for (const std::uint32_t member : group) total += distance(host, member, candidate);
      return total;
    });
    group.push_back(*nearest);
    free.erase(nearest);
  }
  return group;
}

// `wanted` of the free ones, near each other and near those that are held.
Indices nearest_group(const HostConfig& host, const Indices& held, const Indices& free, std::size_t wanted) {
  Indices best;
  decltype(cost_of(host, best, free)) least;
  for (const std::uint32_t seed : free) {
    Indices group = held;
    group.push_back(seed);
    group = grow_from(host, std::move(group), free, held.size() + wanted);
    if (const auto cost = cost_of(host, group, free); best.empty() || cost < least) {
      least = cost;
      best = std::move(group);
    }
  }
  best.erase(best.begin(), best.begin() + std::ssize(held));
  return best;
}

Indices with_room_for(const Offer& offer, const DeviceRequest& request, Milli amount,
                      const std::vector<DeviceShare>& taken) {
  Indices free;
  for (std::uint32_t index = 0; index < offer.host->devices.size(); ++index) {
    const Device& device = offer.host->devices[index];
    if (offer.room->devices[index] >= amount && matches(request, device.kind, device.type) &&
        std::ranges::count(taken, index, &DeviceShare::index) == 0) {
      free.reserve(offer.host->devices.size());
      free.push_back(index);
    }
  }
  return free;
}

// From the fullest GPU that has them, which keeps the others whole.
bool take_shards(const Offer& offer, DeviceRequest request, std::int64_t wanted, std::vector<DeviceShare>& taken) {
  const std::int64_t per_gpu = offer.host->shards_per_gpu;
  if (wanted > per_gpu) return false;
  const Milli amount{kWhole.value / per_gpu * wanted};
  request.kind = kGpu;
  const Indices free = with_room_for(offer, request, amount, taken);
  if (free.empty()) return false;
  const auto room = [&](std::uint32_t index) { return offer.room->devices[index]; };
  DeviceShare& share = taken.emplace_back(whole_device(*offer.host, *std::ranges::min_element(free, {}, room)));
  share.amount = amount;
  share.shards = static_cast<std::uint32_t>(wanted);
  return true;
}

}  // namespace

bool matches(const DeviceRequest& request, std::string_view kind, std::string_view type) {
  return kind == request.kind && (request.type.empty() || equals_ignoring_case(type, request.type));
}

DeviceShare whole_device(const HostConfig& host, std::uint32_t index) {
  const Device& device = host.devices[index];
  return {.index = index, .kind = device.kind, .type = device.type, .amount = kWhole, .id = device.id};
}

bool take_devices(const Offer& offer, const DeviceRequest& request, std::int64_t wanted, Care care,
                  std::vector<DeviceShare>& taken) {
  if (wanted <= 0) return true;
  if (request.kind == kShard) return take_shards(offer, request, wanted, taken);
  Indices free = with_room_for(offer, request, kWhole, taken);
  if (std::ssize(free) < wanted) return false;
  const bool has_choice =
      std::ssize(free) > wanted && free.size() <= kMostSearched && !offer.host->devices[free.front()].distances.empty();
  if (care == Care::kNearTogether && has_choice) {
    Indices held;
    for (const DeviceShare& share : taken) held.push_back(share.index);
    free = nearest_group(*offer.host, held, free, wanted);
  }
  free.resize(wanted);
  for (const std::uint32_t index : free) taken.push_back(whole_device(*offer.host, index));
  return true;
}

Distance spread_of(const HostConfig& host, const std::vector<DeviceShare>& devices) {
  if (devices.size() < 2) return Distance::kUnknown;
  Indices group;
  for (const DeviceShare& share : devices) group.push_back(share.index);
  return static_cast<Distance>(std::get<0>(cost_of(host, group, {})));
}

}  // namespace muster
