#include "store/records.h"

#include "base/codec.h"
#include "store/lease.h"

namespace muster::store {

template <class Record>
std::string Stored<Record>::encode(const Record& record) {
  return codec::encode(record);
}

template <class Record>
Result<Record> Stored<Record>::decode(std::string_view bytes) {
  Result<Record> record = codec::decode<Record>(bytes);
  if (!record) return fail(Errc::kSystem, "the store holds a damaged record", "restore the store from a backup");
  return record;
}

template struct Stored<Job>;
template struct Stored<JobSpec>;
template struct Stored<Step>;
template struct Stored<Payload>;
template struct Stored<Inheritance>;
template struct Stored<HostStatus>;
template struct Stored<PartitionStatus>;
template struct Stored<Member>;
template struct Stored<Invitation>;
template struct Stored<Checkup>;
template struct Stored<AuditEntry>;
template struct Stored<HostDevices>;
template struct Stored<JobUsage>;
template struct Stored<PastUsage>;
template struct Stored<Petition>;
template struct Stored<Reservation>;
template struct Stored<Notice>;
template struct Stored<Credential>;
template struct Stored<SubmissionKey>;
template struct Stored<LeaseHolder>;

}  // namespace muster::store
