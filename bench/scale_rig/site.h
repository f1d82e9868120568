#pragma once

#include <cstdint>
#include <random>
#include <string>

#include "model/orders.h"

// What the rig's hosts have, and what its users ask for. bench/scale writes the configuration to match.
namespace muster::rig {

inline constexpr std::uint32_t kGpusPerHost = 8;
inline constexpr const char* kInstance = "rig";

// Hosts and users are numbered from 0.
[[nodiscard]] std::string host_name(std::uint32_t host);
[[nodiscard]] std::string gpu_id(std::uint32_t host, std::uint32_t index);
[[nodiscard]] DevicesFound devices_of(std::uint32_t host);
[[nodiscard]] Checkup passed_checkup();
[[nodiscard]] Inheritance shell_of(std::uint32_t user);

// A job with a name of its own, in one of the few shapes that this user has a habit of. It has no environment yet.
[[nodiscard]] Submit make_submission(std::uint32_t user, std::uint64_t serial, std::mt19937_64& random);

}  // namespace muster::rig
