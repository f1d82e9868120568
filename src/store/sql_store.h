#pragma once

#include <memory>

#include "store/database.h"
#include "store/store.h"

namespace muster::store {

// The store in a database that has had all of its migrations.
[[nodiscard]] std::unique_ptr<Store> store_in(std::unique_ptr<Database> database);

[[nodiscard]] Result<> put_audit_entry(Database& database, const AuditEntry& entry);

}  // namespace muster::store
