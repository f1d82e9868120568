#include "model/member.h"

#include "base/text.h"

namespace muster {

std::string_view name_of(Role role) { return role == Role::kLogin ? "login" : "compute"; }

Result<Role> parse_role(std::string_view text) {
  for (const Role role : {Role::kCompute, Role::kLogin}) {
    if (equals_ignoring_case(text, name_of(role))) return role;
  }
  return fail(Errc::kBadValue, in_quotes(text) + " is not a role", "write compute or login");
}

}  // namespace muster
