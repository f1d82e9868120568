#include "launch/identity.h"

#include <grp.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <unistd.h>

#include <algorithm>

#include <fmt/core.h>

#include "launch/groups.h"
#include "launch/process_table.h"

namespace muster::launch {
namespace {

void set_soft_limit(int resource, rlim_t soft) {
  rlimit limit{};
  if (::getrlimit(resource, &limit) != 0 || limit.rlim_cur == soft) return;
  limit.rlim_cur = std::min(soft, limit.rlim_max);
  ::setrlimit(resource, &limit);
}

}  // namespace

Identity Identity::look_up(Uid uid, Gid gid) {
  const std::optional<Account> known = find_account(uid);
  Identity identity{.account = known.value_or(Account{.uid = uid, .name = fmt::format("{}", uid), .home = "/"}),
                    .groups = {gid}};
  if (known && ::geteuid() == 0) identity.groups = groups_of(known->name, known->gid);
  if (identity.account.shell.empty()) identity.account.shell = "/bin/sh";
  identity.account.gid = gid;
  return identity;
}

Result<> check_may_become(Uid uid) {
  if (::geteuid() == 0 || ::geteuid() == uid) return {};
  return fail(Errc::kDenied, fmt::format("a daemon of user {} cannot run a job of user {}", ::geteuid(), uid),
              "run the daemon as root");
}

Result<> become(const Identity& identity) {
  const Account& account = identity.account;
  if (::geteuid() != 0) return check_may_become(account.uid);
  // In a user namespace root may be barred from setgroups; its own jobs then gain nothing by keeping its groups.
  const bool grouped = ::setgroups(identity.groups.size(), identity.groups.data()) == 0 || account.uid == 0;
  if (!grouped || ::setgid(account.gid) != 0 || ::setuid(account.uid) != 0) {
    return fail_errno(fmt::format("cannot become user {}", account.name));
  }
  return {};
}

void apply_limits(std::span<const ResourceLimit> limits) {
  // The daemon raised its own limit on files, and programs that use select() fail above this one.
  if (std::ranges::find(limits, int{RLIMIT_NOFILE}, &ResourceLimit::resource) == limits.end()) {
    set_soft_limit(RLIMIT_NOFILE, FD_SETSIZE);
  }
  for (const ResourceLimit& limit : limits) {
    if (limit.resource != kMarkResource) set_soft_limit(limit.resource, limit.soft);
  }
}

}  // namespace muster::launch
