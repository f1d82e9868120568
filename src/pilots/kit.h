#pragma once

#include <string>

#include "model/leadership.h"
#include "model/membership.h"
#include "model/pilot_rules.h"
#include "trust/authority.h"
#include "wire/home.h"

namespace muster::pilots {

// What a pilot needs to join. It waits in a private folder that the site's nodes can read, so that no secret passes
// through the site's scheduler.
struct Kit {
  Membership membership;
  trust::Credentials credentials;
  Seconds controller_wait{};
  Leadership leadership;  // The controller in `membership` may be gone by the time the pilot starts.

  [[nodiscard]] Result<> leave_in(const std::string& folder) const;

  // The key is deleted there.
  [[nodiscard]] static Result<Kit> take_from(const std::string& folder);
};

// Each pilot has a folder of its name in this one.
[[nodiscard]] std::string folder_of_kits(const wire::Home& home, const PilotRules& rules);

// The names of this cluster's pilots start so, and those of no other's.
[[nodiscard]] std::string name_prefix(const trust::Authority& authority);

// With all that is in it. No link is followed, and no mount entered.
void remove_folder(const std::string& folder);

}  // namespace muster::pilots
