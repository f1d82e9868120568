#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/fields.h"

// Which of a cluster's controllers leads. Only a cluster on PostgreSQL has any of this.
namespace muster {

// A controller, and where other machines reach it.
struct Seat {
  std::string name;
  std::vector<std::string> addresses;
  std::uint16_t port{};
  bool operator==(const Seat&) const = default;
  MUSTER_FIELDS(name, addresses, port)
};

struct ControllerEntry {
  Seat seat;
  bool up{};                      // The leader has heard from it lately.
  std::uint64_t configuration{};  // The checksum of the muster.toml that it leads with, or would.
  bool operator==(const ControllerEntry&) const = default;
  MUSTER_FIELDS(seat, up, configuration)
};

struct Leadership {
  std::uint64_t epoch{};  // Higher for each new leader. Zero until one is known.
  std::string leader;
  std::vector<ControllerEntry> controllers;  // The leader too.

  [[nodiscard]] const ControllerEntry* find(std::string_view name) const {
    const auto found = std::ranges::find_if(controllers, [&](const auto& entry) { return entry.seat.name == name; });
    return found == controllers.end() ? nullptr : &*found;
  }

  bool operator==(const Leadership&) const = default;
  MUSTER_FIELDS(epoch, leader, controllers)
};

// An agent's rule: having heard of a leader, it never again obeys an earlier one.
class EpochFence {
 public:
  enum class Verdict : std::uint8_t {
    kRefuse,
    kObey,
    kRememberAndObey,  // Store highest() first, so that a restart does not lower it.
  };

  explicit EpochFence(std::uint64_t highest) : highest_(highest) {}

  [[nodiscard]] Verdict judge(std::uint64_t epoch) {
    if (epoch < highest_) return Verdict::kRefuse;
    if (epoch == highest_) return Verdict::kObey;
    highest_ = epoch;
    return Verdict::kRememberAndObey;
  }

  [[nodiscard]] std::uint64_t highest() const { return highest_; }

 private:
  std::uint64_t highest_;
};

}  // namespace muster
