#pragma once

#include <string>
#include <string_view>

#include "model/changes.h"
#include "store/database.h"

// The stored form of each kind of record: Protocol Buffers, as on the wire.
namespace muster::store {

// Defined for the kinds that records.cpp lists.
template <class Record>
struct Stored {
  [[nodiscard]] static std::string encode(const Record& record);
  [[nodiscard]] static Result<Record> decode(std::string_view bytes);
};

// For rows whose first column is a record.
template <class Records>
Database::RowHandler collect_into(Records& records) {
  return [&records](const Row& row) -> Result<bool> {
    MUSTER_ASSIGN(records.emplace_back(), Stored<typename Records::value_type>::decode(row.bytes(0)));
    return true;
  };
}

}  // namespace muster::store
