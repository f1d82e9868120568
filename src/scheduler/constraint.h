#pragma once

#include <vector>

#include "scheduler/hosts.h"

namespace muster {

// A --constraint, worked out against the hosts' features.
struct Constraint {
  struct Quota {
    HostSet hosts;
    std::uint32_t count{};
  };

  std::vector<HostSet> alternatives;  // All of a job's hosts come from one of these.
  std::vector<Quota> quotas;          // At least this many of them come from each of these.
};

// "a&b", "a|b" and "(a|b)&c" are read left to right, as in Slurm. "[a|b]" wants the same one on every host,
// and "a*2" or "[a*2&b*1]" a number of hosts with each.
[[nodiscard]] Result<Constraint> parse_constraint(std::string_view text, std::span<const Host> hosts);

}  // namespace muster
