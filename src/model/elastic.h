#pragma once

#include <string>
#include <string_view>

#include "model/job.h"

namespace muster {

struct ElasticRange {
  DeviceRequest least;
  Elasticity elasticity;
};

// "[TYPE:]MIN-MAX[:STEP]"
[[nodiscard]] Result<ElasticRange> parse_elastic_range(std::string_view text);

// These are for an elastic job's resources, which check_elasticity() has passed.
[[nodiscard]] std::uint32_t least_size(const Resources& resources);
[[nodiscard]] bool is_a_size(const Resources& resources, std::uint32_t gpus);
[[nodiscard]] std::string format_elastic_range(const Resources& resources);

[[nodiscard]] Result<> check_elasticity(const JobSpec& spec);

// Whether an attempt that ends for this reason is followed at once by the next, which has the rest of its time.
[[nodiscard]] bool carries_on(const Job& job, Reason reason);

// Whether its core is its own until its time is up, while the rest is anyone's who needs it.
[[nodiscard]] bool keeps_core(const Job& job);

// One size has ended, and its core is booked for the next to begin at once.
[[nodiscard]] bool is_between_sizes(const Job& job);

// "to grow to 8 GPUs", "to make room for other work"
[[nodiscard]] std::string purpose_of(const Resize& resize);

}  // namespace muster
