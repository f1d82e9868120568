#pragma once

#include "cli/admin/json.h"
#include "model/credential.h"

namespace muster::cli {

// A token or a login, as `muster token` and the API show it.
[[nodiscard]] inline Json credential_json(const Credential& credential) {
  return {{"id", credential.name.id},
          {"name", credential.label},
          {"created", json_time(credential.created)},
          {"expires", json_time(credential.expiry.value_or(TimePoint()))}};
}

}  // namespace muster::cli
