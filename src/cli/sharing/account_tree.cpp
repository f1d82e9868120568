#include "cli/sharing/account_tree.h"

#include <map>

namespace muster::cli {
namespace {

using Children = std::map<std::string_view, std::map<std::string_view, const AccountConfig*>>;

void add_branch(std::vector<Branch>& tree, Children& children, Branch branch) {
  tree.push_back(branch);
  for (const auto& [name, child] : children[branch.key()])
    add_branch(tree, children, {.account = child, .depth = branch.depth + 1});
}

}  // namespace

std::string_view Branch::parent() const {
  if (account == nullptr) return {};
  return account->parent.empty() ? kTopAccount : account->parent;
}

std::vector<Branch> account_tree(const Policy& policy) {
  Children children;
  for (const AccountConfig& account : policy.accounts) children[account.parent][account.name] = &account;
  std::vector<Branch> tree;
  add_branch(tree, children, {});
  return tree;
}

}  // namespace muster::cli
