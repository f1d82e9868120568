#pragma once

#include "cluster/core.h"

namespace muster::cluster {

// An ssh key must have been parsed, and have its fingerprint for an id.
[[nodiscard]] Result<Credential> add_credential(Core& core, const Caller& caller, const AddCredential& request);
[[nodiscard]] Result<CredentialPage> list_credentials(const Core& core, const Caller& caller,
                                                      const ListCredentials& query);
[[nodiscard]] Result<Done> remove_credential(Core& core, const Caller& caller, const RemoveCredential& request);

// Expired ones too, by id.
[[nodiscard]] std::vector<Credential> credentials_of(const Core& core, Uid uid, CredentialKind kind);

}  // namespace muster::cluster
