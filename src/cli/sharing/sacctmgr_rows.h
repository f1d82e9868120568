#pragma once

#include <vector>

#include "cli/sharing/named_table.h"
#include "model/policy_requests.h"
#include "model/queries.h"

// The policy, as the records that Slurm's accounting database would hold.
namespace muster::cli {

struct Site {
  PolicyView view;  // With its people.
  ClusterView cluster;
  ControllerStatus status;
};

[[nodiscard]] std::span<const NamedField> sacctmgr_fields();

// Beside their fields, associations have these, which cannot be printed.
inline constexpr std::string_view kLineage = "lineage";    // The account and those above it, between commas.
inline constexpr std::string_view kIndent = "indent";      // A blank for each level of the tree.
inline constexpr std::string_view kIsDefault = "default";  // Not empty if it is the user's default.

// In the order of the tree: each account, its users, and then the accounts below it.
[[nodiscard]] std::vector<NamedRow> association_rows(const Site& site);

[[nodiscard]] std::vector<NamedRow> account_rows(const Site& site);
[[nodiscard]] std::vector<NamedRow> user_rows(const Site& site);
[[nodiscard]] std::vector<NamedRow> qos_rows(const Site& site);
[[nodiscard]] std::vector<NamedRow> cluster_rows(const Site& site);
[[nodiscard]] std::vector<NamedRow> tres_rows(const Site& site);
[[nodiscard]] std::vector<NamedRow> reservation_rows(const Site& site);

}  // namespace muster::cli
