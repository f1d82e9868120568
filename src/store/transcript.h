#pragma once

#include <string>
#include <vector>

#include "store/database.h"

namespace muster::store {

// The statements of a transaction with their values, as Protocol Buffers. It holds their text too, so any later release
// can replay it on the store as it was.
class Transcript {
 public:
  void add(std::string_view sql, std::span<const Value> values);

  [[nodiscard]] std::size_t size() const { return bytes_.size(); }
  [[nodiscard]] std::string take_bytes() && { return std::move(bytes_); }

  [[nodiscard]] static Result<> replay(std::string_view bytes, Database& database);

 private:
  std::vector<std::string> statements_;
  std::string bytes_;
};

}  // namespace muster::store
