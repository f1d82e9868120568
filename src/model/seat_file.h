#pragma once

#include <string>

#include "base/result.h"
#include "model/config.h"
#include "model/leadership.h"

// controller.toml: the name and address of a controller that has joined. The first has those of its machine and of
// [network], so muster.toml can be the same on all of them.
namespace muster {

// Errc::kNotFound on the first controller.
[[nodiscard]] Result<Seat> load_seat(const std::string& path);
[[nodiscard]] std::string format_seat(const Seat& seat);

// For a controller that has joined: muster.toml with nothing filled in from its machine, since local hosts are on the
// first controller's.
[[nodiscard]] Result<Config> load_shared_config(const std::string& path);

// Whether every controller would read the same hosts from this configuration's text.
[[nodiscard]] Result<> check_shareable(const Config& config);

[[nodiscard]] std::uint64_t checksum_of(const Config& config);

}  // namespace muster
