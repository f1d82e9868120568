#pragma once

#include <span>
#include <string>

#include "cli/admin/json.h"
#include "cli/report/plain_table.h"
#include "model/standing.h"

// How `muster quota` and `muster access` show requests and grants.
namespace muster::cli {

// "Request 3, for alice to have 16 GPUs until 2027-01-20T00:00, was granted by a rule."
[[nodiscard]] std::string describe_petition(const Petition& petition, TimePoint now);

[[nodiscard]] Lines petition_table(std::span<const Petition> petitions, TimePoint now);
[[nodiscard]] Json petition_json(const Petition& petition, TimePoint now);
[[nodiscard]] Json petitions_json(std::span<const Petition> petitions, TimePoint now);

}  // namespace muster::cli
