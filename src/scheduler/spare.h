#pragma once

#include <map>

#include "scheduler/planner.h"

namespace muster {

// What no job holds or is booked to over a span, on hosts and under limits. Elastic jobs grow into it.
class Spare {
 public:
  // It has no more anywhere than `ceiling` has, if that is given.
  Spare(const Planner& planner, Span span, Spare* ceiling = nullptr)
      : planner_(planner), span_(span), ceiling_(ceiling) {}

  // Takes what the running job has beyond its core, if all of that is here.
  [[nodiscard]] bool take_extras(const Applicant& job);

  // Gives the one back and takes the other, whether or not it is here.
  void exchange(const Applicant& job, const Allocation& from, const Allocation& to);

  // Adds this many GPUs to the allocation, with their CPUs and memory, or else changes nothing. They go on the hosts
  // that it has while those have room, and then on the one of `hosts` that has the most.
  [[nodiscard]] bool extend(const Applicant& job, std::span<const HostIndex> hosts, std::uint32_t gpus,
                            Allocation& allocation);

 private:
  [[nodiscard]] Timeline::View view() const;
  [[nodiscard]] Room& on(HostIndex host);
  [[nodiscard]] std::int64_t& under(const Counter& counter);
  [[nodiscard]] bool is_within_limits(const Applicant& job, const Allocation& from, const Allocation& to);
  [[nodiscard]] bool add_gpu(const Applicant& job, std::span<const HostIndex> hosts, Allocation& allocation);
  [[nodiscard]] bool add_gpu_on(const Applicant& job, HostIndex host, Allocation& allocation);

  const Planner& planner_;
  Span span_;
  Spare* ceiling_;
  std::map<HostIndex, Room> rooms_;
  std::map<Counter, std::int64_t> allowances_;
};

}  // namespace muster
