#pragma once

#include <memory>

#include "store/lease.h"
#include "store/postgres/session.h"

namespace muster::store::postgres {

[[nodiscard]] std::unique_ptr<Session> lease_session(std::string target);

// The lease of the store that has this id.
[[nodiscard]] std::unique_ptr<Lease> lease_in(std::unique_ptr<Session> session, std::int64_t store_id);

[[nodiscard]] Result<std::optional<Tenure>> read_tenure(Database& database);

// Within a transaction that has called lock_store(): if nobody holds the lease, shuts all earlier leaders out and
// returns the new epoch.
[[nodiscard]] Result<std::optional<Epoch>> begin_epoch(Database& database);

}  // namespace muster::store::postgres
