#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "model/config.h"
#include "model/host.h"
#include "model/resources.h"
#include "scheduler/host_set.h"

namespace muster {

struct NameHash : std::hash<std::string_view> {
  using is_transparent = void;
};
template <class Record>
using HashedByName = std::unordered_map<std::string, Record, NameHash, std::equal_to<>>;

// What is free on a host.
struct Room {
  Milli cpus;
  Mebibytes memory;
  std::vector<Milli> devices;  // By index.
  bool operator==(const Room&) const = default;

  [[nodiscard]] static Room all_of(const HostConfig& host);
  void take(const HostShare& share) { add(share, -1); }
  void give_back(const HostShare& share) { add(share, 1); }
  void keep_within(const Room& other);
  [[nodiscard]] bool has(const HostShare& share) const;

 private:
  void add(const HostShare& share, int sign);
};

struct Host {
  HostConfig config;
  HostStatus status;
  Room whole;
  Room in_service;  // Without the devices that are out of it.
  Room free;
  std::set<JobId> jobs;      // Those that hold something here.
  std::uint32_t top_tier{};  // Among its partitions.
  bool ready{};              // Its agent is connected, and has no stale attempt left to kill.
  bool given_up{};           // It has been lost for longer than its jobs are waited for.

  [[nodiscard]] bool takes_jobs() const { return ready && status.service == Service::kUp; }
};

struct Partition {
  PartitionConfig config;
  PartitionState state{};
  std::vector<HostIndex> hosts;  // Ascending.
  HostSet host_set;              // The same.

  [[nodiscard]] bool takes_jobs() const { return state == PartitionState::kUp || state == PartitionState::kDown; }
  [[nodiscard]] bool starts_jobs() const { return state == PartitionState::kUp || state == PartitionState::kDrain; }
  [[nodiscard]] Seconds default_time() const { return config.default_time.value_or(config.max_time); }
};

struct ReservedHosts {
  Reservation config;
  HostSet hosts;
};

// The cluster's hosts, partitions and reservations, and the policy for them.
class Inventory {
 public:
  explicit Inventory(const Config& config);

  [[nodiscard]] const Settings& settings() const { return settings_; }
  [[nodiscard]] std::span<const Host> hosts() const { return hosts_; }
  [[nodiscard]] std::span<const Partition> partitions() const { return partitions_; }
  [[nodiscard]] std::span<const ReservedHosts> reservations() const { return reservations_; }
  [[nodiscard]] const Policy& policy() const { return policy_; }
  [[nodiscard]] bool has_tiers() const { return has_tiers_; }
  [[nodiscard]] Milli most_host_cpus() const { return most_host_cpus_; }

  // Hosts of one build differ in nothing that placement minds. The numbers run from 0.
  [[nodiscard]] std::uint32_t build_of(HostIndex host) const { return builds_[host]; }
  [[nodiscard]] std::span<const HostIndex> first_of_each_build() const { return first_of_each_build_; }

  // All that makes up its build, but for its memory.
  [[nodiscard]] std::string outline_of(HostIndex index) const;

  // How much of the cluster this is, by its CPUs or its GPUs, whichever is more.
  [[nodiscard]] double part_of_all(const Totals& totals) const;

  [[nodiscard]] std::optional<HostIndex> index_of(std::string_view host) const;
  [[nodiscard]] Host& host_at(HostIndex index) { return hosts_[index]; }
  [[nodiscard]] const Host* find_host(std::string_view name) const;
  [[nodiscard]] Host* find_host(std::string_view name);
  [[nodiscard]] const Partition* find_partition(std::string_view name) const;
  [[nodiscard]] Partition* find_partition(std::string_view name);
  [[nodiscard]] const ReservedHosts* find_reservation(std::string_view name) const;

  // As if no job held anything.
  void vacate();

  // The hosts of a hostlist, ascending; an unknown name is an error.
  [[nodiscard]] Result<std::vector<HostIndex>> resolve(std::string_view hostlist) const;
  [[nodiscard]] std::vector<HostIndex> everyone() const;
  [[nodiscard]] std::string hostlist(std::span<const HostIndex> indices) const;

 private:
  void sort_into_builds();

  Settings settings_;
  std::vector<Host> hosts_;
  std::vector<Partition> partitions_;
  std::vector<ReservedHosts> reservations_;
  Policy policy_;
  bool has_tiers_ = false;
  HashedByName<HostIndex> indices_;
  std::vector<std::uint32_t> builds_;
  std::vector<HostIndex> first_of_each_build_;
  Milli most_host_cpus_;
  Milli all_cpus_;
  std::int64_t all_gpus_ = 0;
};

}  // namespace muster
