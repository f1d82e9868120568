#include "store/database.h"

namespace muster::store {

Result<> Database::run_each(std::string_view sql, std::span<const Key> keys, const RowHandler& on_row) {
  for (const Key& key : keys) MUSTER_TRY(run_with(sql, key, on_row));
  return {};
}

Result<std::int64_t> Database::integer(std::string_view sql, std::initializer_list<Value> values) {
  std::int64_t first = 0;
  MUSTER_TRY(run(sql, values, [&](const Row& row) -> Result<bool> {
    first = row.integer(0);
    return false;
  }));
  return first;
}

}  // namespace muster::store
