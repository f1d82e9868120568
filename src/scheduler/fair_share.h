#pragma once

#include <unordered_map>
#include <vector>

#include "model/policy_requests.h"
#include "scheduler/state.h"

namespace muster {

// How each payer's usage compares with their part of the cluster, at one moment.
//
// Shares count among those who have jobs, so what the others leave is divided in the same proportions. Inside an
// account, members who have jobs also answer for the usage of those who have none.
class FairShare {
 public:
  FairShare(const ClusterState& cluster, TimePoint now);

  // Usage over entitlement: 1 is fair, and 0 is unused.
  [[nodiscard]] double ratio(const Payer& payer) const;

  // Their part of the cluster, among those who have jobs.
  [[nodiscard]] double entitlement(const Payer& payer) const { return place_of(leaf(payer)).entitlement; }

  // Whether their running jobs are more than their part of all that runs.
  [[nodiscard]] bool holds_too_much(const Payer& payer) const;

  // Whether so much of their work waits that a long wait says more about the queue than about any one of them.
  [[nodiscard]] bool has_backlog(const Payer& payer) const;
  [[nodiscard]] static bool is_backlog(std::size_t waiting_jobs);  // However small they are.

  // For a job that is about to start.
  void charge(const Payer& payer, Milli cost);

  // The top, each account after its parent, and then `listed` and whoever else has usage or jobs.
  [[nodiscard]] std::vector<ShareView> views(std::span<const Payer> listed) const;

 private:
  struct Node {
    std::size_t parent{};
    double shares = 1;
    double usage{};
    Milli rate;
    bool active{};
    bool has_backlog{};
    double active_shares{};  // This and the next are sums over its active children.
    double active_usage{};
  };
  struct ByUser {
    std::size_t operator()(const Payer& payer) const noexcept { return payer.uid; }
  };
  struct Place {
    double entitlement = 1;
    double inherited{};  // Usage of idle relatives.
  };

  [[nodiscard]] std::size_t account_index(std::string_view account) const;
  [[nodiscard]] Node leaf(const Payer& payer) const;
  [[nodiscard]] Place place_of(const Node& node) const;
  [[nodiscard]] double ratio_of(const Node& node) const;
  void add_usage(std::size_t account, double usage, Milli rate, bool by_active);
  Node& activate(const Payer& payer);
  void activate(Node& first);

  const ClusterState& cluster_;
  TimePoint now_;
  std::vector<Node> accounts_;  // The top, and then the policy's.
  std::unordered_map<std::string_view, std::size_t> account_indices_;
  std::unordered_map<Payer, Node, ByUser> active_;
};

}  // namespace muster
