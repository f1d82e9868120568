#pragma once

#include <span>
#include <string>
#include <utility>

#include "cli/admin/json.h"
#include "model/administration.h"
#include "model/device_requests.h"
#include "model/job_filter.h"

namespace muster::wire {
class Client;
}

// The commands' --json forms that the REST API gives too. These print nothing.
namespace muster::cli {

struct Facts;

[[nodiscard]] Json facts_json(const Facts& facts);
[[nodiscard]] Json live_host_json(const LiveHost& host, const std::optional<JobRef>& job, TimePoint now);
[[nodiscard]] Json reservations_json(const ClusterView& cluster);
[[nodiscard]] Json invitation_json(const Invite& request, const Invited& invited);
[[nodiscard]] Result<Json> quota_json(wire::Client& client, Uid user);
[[nodiscard]] Result<Json> access_json(wire::Client& client, Uid user);

// Takes the long names and values of `muster usage`'s options.
[[nodiscard]] Result<Json> usage_json(wire::Client& client,
                                      std::span<const std::pair<std::string, std::string>> options);

}  // namespace muster::cli
