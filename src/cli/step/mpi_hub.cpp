#include "cli/step/mpi_hub.h"

#include <algorithm>
#include <set>

#include "base/limits.h"

namespace muster::cli {
namespace {

using MpiKind = wire::MpiMessage::Kind;

// As the PMIx standard numbers them.
constexpr int kPmixOutOfResource = -29;
constexpr int kPmixNotFound = -46;

}  // namespace

MpiHub::MpiHub(const Step& step)
    : nodes_(static_cast<std::uint32_t>(step.allocation.size())), node_of_rank_(totals_of(step.allocation).tasks) {
  for (std::uint32_t node = 0; const auto& ranks : assign_ranks(step)) {
    for (const std::uint32_t rank : ranks) node_of_rank_[rank] = node;
    ++node;
  }
}

MpiHub::Delivery MpiHub::route(std::uint32_t node, wire::MpiMessage message) {
  if (message.kind == MpiKind::kPublished && message.node < nodes_) return {{message.node}, std::move(message)};
  if (message.kind != MpiKind::kFence && (message.kind != MpiKind::kWanted || message.ranks.size() != 1)) return {};
  if (std::ranges::any_of(message.ranks, [&](std::uint32_t rank) { return rank >= node_of_rank_.size(); })) {
    const MpiKind answer = message.kind == MpiKind::kFence ? MpiKind::kFence : MpiKind::kPublished;
    return {{node}, {.kind = answer, .ranks = std::move(message.ranks), .status = kPmixNotFound}};
  }
  if (message.kind == MpiKind::kFence) return enter_fence(node, std::move(message));
  message.node = node;
  return {{node_of_rank_[message.ranks.front()]}, std::move(message)};
}

MpiHub::Delivery MpiHub::enter_fence(std::uint32_t node, wire::MpiMessage fence) {
  std::set<std::uint32_t> awaited{node};
  for (const std::uint32_t rank : fence.ranks) awaited.insert(node_of_rank_[rank]);
  auto& entered = fences_[fence.ranks];
  entered[node].push_back(std::exchange(fence.data, {}));
  if (entered.size() < (fence.ranks.empty() ? nodes_ : awaited.size())) return {};

  Delivery delivery{.message = std::move(fence)};
  for (auto& [host, parts] : entered) {
    delivery.nodes.push_back(host);
    delivery.message.data += parts.front();
    parts.pop_front();
  }
  std::erase_if(entered, [](const auto& entry) { return entry.second.empty(); });
  if (delivery.message.data.size() > limits::kFenceBytes) {
    delivery.message.data.clear();
    delivery.message.status = kPmixOutOfResource;
  }
  return delivery;
}

}  // namespace muster::cli
