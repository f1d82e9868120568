#include "controller/access_keeper.h"

#include <unistd.h>

#include "base/log.h"

namespace muster::controller {

AccessKeeper::AccessKeeper(std::string path, Agents& agents) : path_(std::move(path)), agents_(agents) {
  if (Result<AccessList> stored = AccessList::load(path_)) {
    list_ = *std::move(stored);
    saved_ = true;
  }
}

void AccessKeeper::update(const cluster::Core& core, const std::set<Uid>& admins) {
  std::map<Uid, UserAccess> users;
  for (const Uid admin : admins) users[admin].admin = admin != ::geteuid() && admin != 0;  // Those need no listing.
  for (const auto& [name, credential] : core.credentials()) {
    if (name.kind == CredentialKind::kSshKey) users[name.uid].keys.push_back(credential.text);
  }
  SetAccess all;
  for (auto& [uid, user] : users) all.users.emplace_back(std::move(user)).uid = uid;
  AccessList fresh;
  fresh.apply(all);

  const SetAccess changes = fresh.changes_since(list_);
  if (changes.users.empty() && saved_) return;
  list_ = std::move(fresh);
  for (const auto& [name, member] : core.members()) {
    if (agents_.has(name)) agents_.send(name, changes);
  }
  const Result<> saved = list_.save(path_);
  saved_ = saved.has_value();
  if (!saved) log("sshd here will not know of the change in keys or admins: {}", describe(saved.error()));
}

void AccessKeeper::greet(const AgentHello& hello) {
  if (hello.access != list_.checksum()) agents_.send(hello.host, list_.whole());
}

}  // namespace muster::controller
