#pragma once

#include <map>
#include <vector>

#include "scheduler/fit.h"

namespace muster {

// Puts a worth on what is free on a host: the GPUs there that a job drawn from the mix could use. One that does not
// fit could use none, so GPUs behind used-up CPUs or memory are worth nothing, and nor is a sliver that is too thin.
// The idea is that of Weng and others, "Beware of Fragmentation" (USENIX ATC 2023).
class Appraiser {
 public:
  Appraiser(const std::map<Resources, double>& mix, const Inventory& inventory);

  // By how much the worth falls if the share is taken. Differences that are too slight to matter are rounded away.
  // The offer has its build.
  [[nodiscard]] Milli loss(const Offer& offer, const HostShare& share) const;

  // What a kind of request takes on one host.
  struct Shape {
    Milli each_gpu;
    std::int64_t gpus{};
    double cpus{};
    double memory{};
    double weight{};  // Its part of the mix.
    double gpus_per_cpu{};
    double gpus_per_memory{};
  };

 private:
  // For hosts that the same requests can use in much the same way.
  struct Table {
    std::vector<std::uint32_t> gpus;  // Their indices.
    std::vector<Shape> shapes;        // In order of each_gpu.
  };

  [[nodiscard]] static double worth(const Table& table, const Room& room, const HostShare& taken);

  std::vector<Table> tables_;
  std::vector<std::size_t> table_of_build_;
};

}  // namespace muster
