#pragma once

#include <cstdint>
#include <utility>

namespace muster {

enum class JobId : std::uint64_t {};  // From 1; never given out twice.
enum class StepId : std::uint32_t { kBatch = 0xfffffffb };
using Uid = std::uint32_t;
using Gid = std::uint32_t;

// These let fmt print ids.
constexpr std::uint64_t format_as(JobId id) { return std::to_underlying(id); }
constexpr std::uint32_t format_as(StepId id) { return std::to_underlying(id); }

}  // namespace muster
