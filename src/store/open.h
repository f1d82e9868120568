#pragma once

#include <memory>
#include <string>

#include "model/config.h"
#include "store/lease.h"
#include "store/store.h"

// The store that a configuration names. `folder` is the controller's private one, and must exist. Both functions refuse
// a store other than the one that this folder's cluster is in, since starting on that would lose its jobs.
namespace muster::store {

// Only for PostgreSQL. Errc::kUnreachable may pass by itself; any other error needs an admin.
[[nodiscard]] Result<std::unique_ptr<Lease>> open_lease(const Config& config, const std::string& folder);

// On PostgreSQL it writes for as long as `epoch` is the latest. SQLite has no use for one.
[[nodiscard]] Result<std::unique_ptr<Store>> open_store(const Config& config, const std::string& folder, Epoch epoch);

}  // namespace muster::store
