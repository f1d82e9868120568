#pragma once

#include "store/lease.h"
#include "store/postgres/session.h"

namespace muster::store::postgres {

// The session of the controller that leads. Each transaction checks the epoch, and leaves a mark by which its outcome
// can be learned if the connection is lost.
class LeaderSession final : public Session {
 public:
  static constexpr std::string_view kPurpose = "muster leader";
  static constexpr Seconds kPatience{5};

  LeaderSession(std::string target, Epoch epoch);

  Result<> transaction(const std::function<Result<>()>& work) override;
  Result<> settle() override;

 private:
  [[nodiscard]] Result<> try_once(const std::function<Result<>()>& work);
  [[nodiscard]] Result<std::int64_t> last_mark();

  std::int64_t epoch_;
  std::int64_t mark_;  // Of the latest transaction.
  bool in_doubt_ = false;
};

}  // namespace muster::store::postgres
