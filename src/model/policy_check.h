#pragma once

#include "model/config_entry.h"
#include "model/policy_rules.h"

namespace muster {

// Where in the file the parts of a policy stand.
struct PolicySource {
  const ConfigEntry* file{};
  std::vector<const ConfigEntry*> limits;  // In the order of Policy::limits.

  // The entry of [[`list`]] that has this name, or else the file.
  [[nodiscard]] const ConfigEntry& table_of(std::string_view list, std::string_view name) const;
};

// Refuses a policy that names what is not there, or that has a part which another makes impossible.
[[nodiscard]] Result<> check_policy(const Config& config, const PolicySource& source);

// `kind` is "account" or "QOS".
[[nodiscard]] std::unexpected<Error> undeclared(const ConfigEntry& entry, std::string_view kind, std::string_view name,
                                                std::span<const std::string> declared);

}  // namespace muster
