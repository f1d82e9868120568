#include "model/access_list.h"

#include <sys/stat.h>

#include "base/codec.h"
#include "base/files.h"
#include "base/text.h"

namespace muster {

Result<AccessList> AccessList::load(const std::string& path) {
  const Result<std::string> bytes = read_file(path, limits::kMessageBytes);
  if (!bytes && bytes.error().code != Errc::kNotFound) return std::unexpected(bytes.error());
  const Result<SetAccess> stored = codec::decode<SetAccess>(bytes.value_or(""));
  if (!stored) return fail(Errc::kBadValue, in_quotes(path) + " is damaged", "restart musterd, which writes it anew");
  AccessList list;
  list.apply(*stored);
  return list;
}

Result<> AccessList::save(const std::string& path) const {
  constexpr mode_t kForAll = 0644;  // sshd looks keys up as nobody, whatever the daemon's umask is.
  MUSTER_TRY(replace_file(path, codec::encode(whole()), kForAll));
  if (::chmod(path.c_str(), kForAll) != 0) return fail_errno("cannot set the mode of " + in_quotes(path));
  return {};
}

void AccessList::apply(const SetAccess& order) {
  if (order.whole) users_.clear();
  for (const UserAccess& user : order.users) {
    if (user.admin || !user.keys.empty()) {
      users_[user.uid] = user;
    } else {
      users_.erase(user.uid);
    }
  }
}

SetAccess AccessList::changes_since(const AccessList& earlier) const {
  SetAccess changes;
  for (const auto& [uid, user] : users_) {
    if (user != earlier.of(uid)) changes.users.push_back(user);
  }
  for (const auto& [uid, user] : earlier.users_) {
    if (!users_.contains(uid)) changes.users.push_back({.uid = uid});
  }
  return changes;
}

SetAccess AccessList::whole() const {
  SetAccess order = changes_since({});
  order.whole = true;
  return order;
}

UserAccess AccessList::of(Uid uid) const {
  const auto found = users_.find(uid);
  return found == users_.end() ? UserAccess{.uid = uid} : found->second;
}

// Hosts of another build may disagree, and are then only sent a list that they have.
std::uint64_t AccessList::checksum() const {
  return users_.empty() ? 0 : std::hash<std::string>()(codec::encode(whole()));
}

}  // namespace muster
