#include "cluster/petitions.h"

namespace muster::cluster {

Result<Petition> file_petition(Core& /*core*/, const Caller& /*caller*/, const FilePetition& /*request*/) {
  return fail(Errc::kBadValue, "not built yet");
}
Result<Petition> decide_petition(Core& /*core*/, const Caller& /*caller*/, const DecidePetition& /*request*/) {
  return fail(Errc::kBadValue, "not built yet");
}
Result<PetitionPage> list_petitions(const Core& /*core*/, const Caller& /*caller*/, const ListPetitions& /*query*/) {
  return fail(Errc::kBadValue, "not built yet");
}

}  // namespace muster::cluster
