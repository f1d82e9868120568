#include "cluster/announcements.h"

// Not built yet.
namespace muster::cluster {

void announce(Core& /*core*/, Occasion /*occasion*/, const Job& /*job*/) {}
void announce(Core& /*core*/, const Petition& /*petition*/) {}
std::optional<TimePoint> announce_time_used(Core& /*core*/, const Job& /*job*/) { return std::nullopt; }

}  // namespace muster::cluster
