#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/ids.h"
#include "base/result.h"
#include "model/checkup.h"
#include "model/pilot.h"

// Hosts that have joined over the network, and the invitations that let them.
namespace muster {

enum class Role : std::uint8_t { kCompute, kLogin };

[[nodiscard]] std::string_view name_of(Role role);
[[nodiscard]] Result<Role> parse_role(std::string_view text);

// A removed host keeps its record, so that a refusal can say why.
struct Member {
  std::string name;
  Role role{};
  bool admin{};     // A login host on which admins have their rights.
  std::string key;  // The fingerprint of its public key. No other key may use the name.
  TimePoint joined;
  std::optional<TimePoint> removed;
  TimePoint certificate_expiry;
  Hardware hardware;
  std::string address;  // This and the port are where other hosts reach it, as last seen.
  std::uint16_t port{};
  std::string version;
  std::optional<Pilot> pilot;  // The latest that has been this host.
  bool operator==(const Member&) const = default;
  MUSTER_FIELDS(name, role, admin, key, joined, removed, certificate_expiry, hardware, address, port, version, pilot)
};

struct Invitation {
  std::string digest;  // Of the token's secret, which is not stored.
  Role role{};
  bool admin{};
  TimePoint expiry;
  std::uint32_t uses_left{};
  Uid by{};
  bool standby{};  // For a controller, in place of a host.
  MUSTER_FIELDS(digest, role, admin, expiry, uses_left, by, standby)
};

}  // namespace muster
