#include "launch/groups.h"

#include <grp.h>

namespace muster::launch {

std::vector<Gid> groups_of(const std::string& user, Gid usual) {
  std::vector<Gid> groups;
  int count = 64;
  for (bool complete = false; !complete;) {
    groups.resize(count);
    complete = ::getgrouplist(user.c_str(), usual, groups.data(), &count) >= 0;
  }
  groups.resize(count);
  return groups;
}

}  // namespace muster::launch
