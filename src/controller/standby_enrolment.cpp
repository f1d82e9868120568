#include "controller/standby_enrolment.h"

#include <unistd.h>

#include <fmt/core.h>

#include "base/system.h"
#include "cluster/members.h"
#include "model/seat_file.h"

namespace muster::controller {
namespace {

Result<> check_room_for_standby(const cluster::Core& core, const Term* term) {
  if (term == nullptr) {
    return fail(Errc::kWrongState, "a standby needs the cluster's store to be on PostgreSQL",
                "move it there with `muster store migrate`");
  }
  if (term->switchboard == nullptr) {
    return fail(Errc::kWrongState, "this controller was started before `muster init`, and takes no standby yet",
                "restart it with `muster down` and `muster up`");
  }
  return check_shareable(core.config());
}

}  // namespace

Result<> check_standby_invitation(const cluster::Core& core, const cluster::Caller& caller, const Invite& request,
                                  const Term* term) {
  if (caller.uid != ::geteuid() || !caller.host.empty()) {
    return fail(Errc::kDenied, "Access/permission denied: a standby gets the key of the cluster's authority",
                fmt::format("invite it as {}, on a controller's machine", user_name(::geteuid())));
  }
  if (request.role != Role::kCompute || request.admin || request.uses != 1) {
    return fail(Errc::kBadValue, "--standby admits one controller, and no host",
                "leave out --role, --admin and --uses");
  }
  return check_room_for_standby(core, term);
}

Result<> admit_standby(cluster::Core& core, std::string_view digest, const Seat& seat, const Term* term) {
  MUSTER_ASSIGN(const Invitation* found, cluster::find_invitation(core, digest));
  Invitation invitation = *found;
  if (invitation.uses_left == 0) {
    return fail(Errc::kDenied, "the token is spent: it has been used already",
                "get a new line with `muster invite --standby`");
  }
  MUSTER_TRY(check_room_for_standby(core, term));
  MUSTER_TRY(term->council.check_vacancy(seat));
  --invitation.uses_left;
  core.add_to_audit({.time = core.now(),
                     .uid = invitation.by,
                     .host = seat.name,
                     .action = fmt::format("join {} as a standby controller", seat.name)});
  core.put_invitation(std::move(invitation));
  return {};
}

}  // namespace muster::controller
