#pragma once

#include <optional>

#include "login/protocol.h"
#include "model/portal_settings.h"
#include "porter/pam.h"
#include "wire/client.h"

// Who may log in, and what each way in must prove. Everything here may block.
namespace muster::porter {

struct Visit {
  const wire::Home& home;
  PortalSettings settings;
  std::string address;
  wire::FrameStream& porter;  // For permits.

  [[nodiscard]] bool takes_passwords() const { return settings.password.value_or(::geteuid() == 0); }
};

[[nodiscard]] Result<login::LoggedIn> log_in(Visit& visit, const login::PasswordLogin& request);
[[nodiscard]] Result<login::LoggedIn> log_in(Visit& visit, const login::LinkLogin& request);
[[nodiscard]] Result<login::LoggedIn> log_in(Visit& visit, const login::FinishOidc& request);
[[nodiscard]] Result<login::OidcBegun> begin_login(Visit& visit, const login::BeginOidc& request);
[[nodiscard]] Result<login::LoggedOut> log_out(const Visit& visit, const login::LogOut& request);

struct Proof {
  Credential credential;
  wire::Client client;  // Speaks as its owner.
};

// Errc::kDenied unless the secret is in force as one of these kinds.
[[nodiscard]] Result<Proof> check_secret(const wire::Home& home, std::string_view secret,
                                         std::initializer_list<CredentialKind> kinds);

// Whether the host lets that user in now. There is no transaction if the daemon runs as them, and so gives nothing
// that they do not have.
[[nodiscard]] Result<std::optional<Pam>> admit(const Visit& visit, Uid uid);

}  // namespace muster::porter
