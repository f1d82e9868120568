#pragma once

#include <future>

#include "base/time.h"
#include "store/database.h"

namespace muster::store {

// True for that long after its first call.
[[nodiscard]] std::function<bool()> lasting(Milliseconds span);

// Does the work of Store::erase_history().
class Eraser {
 public:
  explicit Eraser(Database& database) : database_(database) {}

  [[nodiscard]] Result<bool> erase(TimePoint time, const std::function<bool()>& go_on);

 private:
  Database& database_;
  std::future<Result<bool>> under_way_;
};

}  // namespace muster::store
