#pragma once

#include <optional>
#include <string>
#include <vector>

#include "fitness/round.h"
#include "model/administration.h"
#include "wire/client.h"

// The three uses of `muster doctor`, and what they share.
namespace muster::admin {

struct DoctorSettings {
  std::string config;
  std::string host;
  std::optional<Role> role;
  bool cluster{};
  bool latest{};
  bool json{};
  std::string agent_home;
  bool routine{};
  bool help{};
};

// These two return whether every check has passed.
[[nodiscard]] Result<bool> examine_host(const DoctorSettings& settings);
[[nodiscard]] Result<bool> examine_cluster(const DoctorSettings& settings);

// Writes RoundNews to the socket that is its standard output.
[[nodiscard]] Result<> examine_for_agent(const DoctorSettings& settings);

inline constexpr Seconds kDoctorPatience{5};  // For the requirements.

// Whom to check as.
struct Patient {
  std::string name;
  Role role{};
  bool joined{};
};
[[nodiscard]] Result<Patient> identify(const wire::Home& home, const DoctorSettings& settings);

// With the controller's requirements and a reading of its clock.
[[nodiscard]] Result<fitness::Round> ask_for_round(wire::Client& client, const Patient& patient);

// A host that has joined, but has yet to report, has no checkup.
[[nodiscard]] Result<std::vector<HostEntry>> list_checkups(wire::Client& client);

// A failed check takes the place of a milder one of the same name.
void add_failures(std::vector<Check>& checks, const std::vector<Check>& failures);

}  // namespace muster::admin
