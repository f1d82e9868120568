#include "porter/as_user.h"

#include <cstdlib>

namespace muster::porter {

// The real and saved ids stay, so the user can neither signal nor trace this process meanwhile.
Result<wire::Client> connect_as(Uid uid, const wire::Home& home, Milliseconds patience) {
  const Uid own = ::geteuid();
  if (::seteuid(uid) != 0) return fail(Errc::kDenied, "this cluster does not serve that user", "log in as its owner");
  Result<wire::Client> client = wire::Client::connect(home, patience);
  if (::seteuid(own) != 0) std::abort();
  return client;
}

}  // namespace muster::porter
