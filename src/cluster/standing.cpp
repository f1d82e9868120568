#include "cluster/standing.h"

namespace muster::cluster {

Result<Standing> standing_of(const Core& /*core*/, const Caller& /*caller*/, const GetStanding& /*query*/) {
  return fail(Errc::kBadValue, "not built yet");
}

}  // namespace muster::cluster
