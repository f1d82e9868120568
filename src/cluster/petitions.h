#pragma once

#include "cluster/core.h"
#include "model/policy_requests.h"

// Requests for a larger quota, which admins and rules decide, and to join an account, which admins and sponsors do.
namespace muster::cluster {

// What a user may file. Grants that others make do not fall under these.
inline constexpr std::size_t kOpenPetitionsPerUser = 10;
inline constexpr std::size_t kPetitionsPerUserAndDay = 20;

[[nodiscard]] Result<Petition> file_petition(Core& core, const Caller& caller, const FilePetition& request);

// Withdrawing a grant gives it back: it counts as revoked by its holder.
[[nodiscard]] Result<Petition> decide_petition(Core& core, const Caller& caller, const DecidePetition& request);

[[nodiscard]] Result<PetitionPage> list_petitions(const Core& core, const Caller& caller, const ListPetitions& query);

// In force, or open and not yet past its end.
[[nodiscard]] bool is_current(const Petition& petition, TimePoint now);

// For a waiting job: reviews it if the grant that let its owner into its account is over, or says when that will be.
[[nodiscard]] std::optional<TimePoint> mind_end_of_access(Core& core, const Job& job);

// Those that are open to the user, whether or not they would grant anything now.
[[nodiscard]] std::vector<GrantRule> grant_rules_for(const Core& core, Uid uid);
[[nodiscard]] bool is_granted_by_rule(const Core& core, Uid uid, const FilePetition& request);

}  // namespace muster::cluster
