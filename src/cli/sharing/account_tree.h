#pragma once

#include <string_view>
#include <vector>

#include "model/policy.h"

namespace muster::cli {

// Slurm's name for the top of the tree. Where no accounts are declared, every user is in it.
inline constexpr std::string_view kTopAccount = "root";

struct Branch {
  const AccountConfig* account{};  // Null for the top.
  std::size_t depth{};

  [[nodiscard]] std::string_view key() const { return account != nullptr ? account->name : std::string_view(); }
  [[nodiscard]] std::string_view name() const { return account != nullptr ? account->name : kTopAccount; }
  [[nodiscard]] std::string_view parent() const;  // Empty for the top.
};

// The top, and then each account followed by those below it, in alphabetical order.
[[nodiscard]] std::vector<Branch> account_tree(const Policy& policy);

}  // namespace muster::cli
