#pragma once

#include <compare>
#include <optional>
#include <string>
#include <vector>

#include "model/commands.h"

// What a user can show in place of a password, and the requests about that.
namespace muster {

enum class CredentialKind : std::uint8_t {
  kSshKey,
  kToken,
  kLogin,    // Of a browser.
  kLink,     // Good for one login.
  kHostKey,  // By which the user's laptop knows their jobs. Only the controller makes and reads it.
};

struct CredentialName {
  Uid uid{};
  CredentialKind kind{};
  std::string id;  // An ssh key's is its fingerprint, "SHA256:...".
  auto operator<=>(const CredentialName&) const = default;
  MUSTER_FIELDS(uid, kind, id)
};

struct Credential {
  CredentialName name;
  std::string label;
  std::string text;  // A key, or the digest of a secret.
  TimePoint created;
  std::optional<TimePoint> expiry;
  std::string host;  // Where it was added; empty for the controller's own.
  MUSTER_FIELDS(name, label, text, created, expiry, host)
};

// An ssh key needs only its text, and adding it again changes only its label. Secrets need an id and an expiry.
struct AddCredential {
  using Reply = Credential;
  CredentialKind kind{};
  std::string id;
  std::string label;
  std::string text;
  std::optional<TimePoint> expiry;
  std::optional<Uid> user;  // Only root may add one for another.
  MUSTER_FIELDS(kind, id, label, text, expiry, user)
};

struct CredentialPage {
  std::vector<Credential> credentials;
  MUSTER_FIELDS(credentials)
};

// Those that have not expired. A digest is shown only to its owner, and a login's or link's only on its own host.
struct ListCredentials {
  using Reply = CredentialPage;
  CredentialKind kind{};
  std::optional<Uid> user;  // Only an admin may name another, here and below.
  MUSTER_FIELDS(kind, user)
};

// Errc::kNotFound if it has gone already.
struct RemoveCredential {
  using Reply = Done;
  CredentialKind kind{};
  std::string id;
  std::optional<Uid> user;
  MUSTER_FIELDS(kind, id, user)
};

// Answered once the caller no longer has it. Its expiry alone does not end the wait.
struct AwaitRevocation {
  using Reply = Done;
  CredentialKind kind{};
  std::string id;
  MUSTER_FIELDS(kind, id)
};

}  // namespace muster
