#pragma once

#include "cluster/core.h"
#include "model/administration.h"

// Events that change which hosts the cluster has. Keys and secrets come in as fingerprints and digests.
namespace muster::cluster {

// Returns when it expires.
[[nodiscard]] Result<TimePoint> add_invitation(Core& core, const Caller& caller, const Invite& request,
                                               std::string digest);

// Cheap, for before a certificate is made.
[[nodiscard]] Result<const Invitation*> find_invitation(const Core& core, std::string_view digest);

// The applicant gives its name, key, hardware and certificate's expiry; the invitation gives the rest. The same
// applicant may ask again, as when the answer was lost.
[[nodiscard]] Result<> enrol(Core& core, std::string_view digest, Member applicant);

// Errc::kEnded if it has been removed.
[[nodiscard]] Result<const Member*> identify(const Core& core, std::string_view name, std::string_view key);

void note_hardware(Core& core, std::string_view name, const Hardware& hardware);

[[nodiscard]] Result<Done> remove_hosts(Core& core, const Caller& caller, const RemoveHosts& request);

// Refuses a configuration that would cut off hosts or end jobs.
[[nodiscard]] Result<> check_new_config(const Core& core, const Config& config);

// About names in the configuration that stand for no host yet.
[[nodiscard]] std::vector<std::string> config_warnings(const Core& core);

// The first `most` of those that follow `after` in hostlist order, login hosts included.
[[nodiscard]] std::vector<std::string> host_names_after(const Core& core, std::string_view after, std::size_t most);

}  // namespace muster::cluster
