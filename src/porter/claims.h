#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "model/portal_settings.h"

// Judges what an identity provider says of a user. Pure.
namespace muster::porter {

struct Claims {
  std::string subject;
  std::optional<std::string> user;  // Without the suffix. Absent if the claim is.
};

// Only for a token that came straight from the provider's token endpoint, where TLS proves its source in place of its
// signature (OpenID Connect Core 1.0, 3.1.3.7).
[[nodiscard]] Result<Claims> check_id_token(std::string_view token, const OidcSettings& settings,
                                            std::string_view nonce, TimePoint now);

// The user that the UserInfo endpoint names, if it speaks of the same subject.
[[nodiscard]] Result<std::string> check_user_info(std::string_view json, const OidcSettings& settings,
                                                  std::string_view subject);

}  // namespace muster::porter
