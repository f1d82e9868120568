#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "model/job_spec.h"

// The small languages in which options and `scontrol update` give their values.
namespace muster {

struct NodeRange {
  std::uint32_t min{};
  std::uint32_t max{};
};

// "2", "2-4" or "1k".
[[nodiscard]] Result<NodeRange> parse_node_range(std::string_view text);

// "USR1", "B:SIGUSR2@30"
[[nodiscard]] Result<Warning> parse_warning(std::string_view text);

// "cyclic", "plane=2", "block:cyclic,Pack". Only the first level, between hosts, shows in the result.
[[nodiscard]] Result<TaskLayout> parse_distribution(std::string_view text);

// "append" or "truncate", or the first letter of either.
[[nodiscard]] Result<OpenMode> parse_open_mode(std::string_view text);

// "yes", "on", "1" and their opposites. No text means yes.
[[nodiscard]] Result<bool> parse_switch(std::string_view text);

// No text means 0.
[[nodiscard]] Result<Seconds> parse_seconds(std::string_view text);

[[nodiscard]] Result<std::int32_t> parse_nice(std::string_view text);

// A number, or "TOP".
[[nodiscard]] Result<std::uint32_t> parse_priority(std::string_view text);

// "NOFILE,STACK", "ALL" or "NONE" give RLIMIT_ numbers. No text means all.
[[nodiscard]] Result<std::vector<int>> parse_limit_names(std::string_view text);

// Whether every part of a comma-separated list is among the comma-separated `choices`, in any case.
[[nodiscard]] bool all_among(std::string_view list, std::string_view choices);

}  // namespace muster
