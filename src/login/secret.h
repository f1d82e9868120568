#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "wire/client.h"

// The secret of a login, link or token: "muster_1000_" and 256 random bits in hex. It names its owner so that a host
// can ask the controller about it as that user; the prefix lets scanners find one that has leaked.
namespace muster::login {

inline constexpr Seconds kUsualTokenLifetime = std::chrono::days{30};

[[nodiscard]] std::string in_hex(std::string_view bytes);

struct Issued {
  std::string secret;  // Nothing keeps it: the controller has only its digest.
  Credential credential;
};

// Here and below, the client must speak as the owner.
[[nodiscard]] Result<Issued> issue(wire::Client& client, Uid owner, CredentialKind kind, std::string label,
                                   Seconds lifetime);

// For this process's user. With no lifetime it gets the usual one, or the longest that the site allows.
[[nodiscard]] Result<Issued> issue_token(wire::Client& client, std::string label, std::optional<Seconds> lifetime);

// Nothing if it is not in force as one of that kind.
[[nodiscard]] Result<std::optional<Credential>> find_credential(wire::Client& client, CredentialKind kind,
                                                                std::string_view secret);

// Whom it claims to be of; nobody if it has not the form of a secret.
[[nodiscard]] std::optional<Uid> claimed_owner(std::string_view secret);

}  // namespace muster::login
