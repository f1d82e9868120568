#pragma once

#include "login/protocol.h"
#include "model/portal_settings.h"

// OpenID Connect's authorization code flow, with PKCE. Nothing is kept between the two halves: the browser's ticket is
// the code verifier, and the state and the nonce are derived from it.
namespace muster::porter {

[[nodiscard]] Result<login::OidcBegun> begin_oidc(const OidcSettings& settings, const login::BeginOidc& request);

// Gives the name of the user that the provider vouches for.
[[nodiscard]] Result<std::string> finish_oidc(const OidcSettings& settings, const login::FinishOidc& request);

}  // namespace muster::porter
