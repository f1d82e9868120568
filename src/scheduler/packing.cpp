#include "scheduler/packing.h"

#include <algorithm>
#include <cmath>

#include "scheduler/appraiser.h"

namespace muster {
namespace {

// These count requests for GPUs.
constexpr std::uint64_t kFewest = 16;  // That say something about those to come.
constexpr std::uint64_t kMostBetweenDigests = 512;
constexpr double kHalfLife = 1000;

constexpr std::size_t kMostKinds = 256;

bool asks_for_gpus(const Resources& resources) {
  return std::ranges::any_of(resources.devices, [](const DeviceRequest& request) {
    return request.count > 0 && (request.kind == kGpu || request.kind == kShard);
  });
}

Resources on_any_hosts(Resources resources) {
  resources.required_hosts = resources.excluded_hosts = resources.task_hosts = "";
  return resources;
}

void keep_heaviest(std::map<Resources, double>& weights) {
  if (weights.size() <= kMostKinds) return;
  std::vector<std::map<Resources, double>::iterator> kinds;
  for (auto kind = weights.begin(); kind != weights.end(); ++kind) kinds.push_back(kind);
  std::ranges::stable_sort(kinds, std::greater(), [](const auto& kind) { return kind->second; });
  for (const auto& kind : std::span(kinds).subspan(kMostKinds)) weights.erase(kind);
}

}  // namespace

void RequestMix::note(const Resources& resources, const Inventory& inventory) {
  if (inventory.hosts().size() < 2 || !asks_for_gpus(resources)) return;
  const auto known = weights_.find(resources);
  ++(known != weights_.end() ? known->second : weights_[on_any_hosts(resources)]);
  // Often at first, while the picture still changes.
  if (++noted_ - digested_ >= std::clamp(digested_ / 4, kFewest, kMostBetweenDigests)) digest(inventory);
}

void RequestMix::digest(const Inventory& inventory) {
  if (noted_ < kFewest) return;
  keep_heaviest(weights_);
  appraiser_ = std::make_shared<const Appraiser>(weights_, inventory);
  const double kept = std::exp2(-static_cast<double>(noted_ - digested_) / kHalfLife);
  for (auto& [kind, weight] : weights_) weight *= kept;
  digested_ = noted_;
  // Below this a kind makes no difference.
  std::erase_if(weights_, [](const auto& kind) { return kind.second < 0.01; });
}

}  // namespace muster
