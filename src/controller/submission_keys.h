#pragma once

#include <optional>
#include <set>

#include "controller/ledger.h"
#include "model/commands.h"

// A submission that is sent again with its key is answered as before, and makes no second job.
namespace muster::controller {

// Commands give no key but a token, which costs nothing on SQLite. On PostgreSQL it is stored as the key, and looked up
// only for a submission that has been sent again.
class SubmissionTokens {
 public:
  explicit SubmissionTokens(bool are_stored) : are_stored_(are_stored) {}

  [[nodiscard]] Result<> give_key(Submit& request);

 private:
  bool are_stored_;
  std::set<std::uint64_t> repeated_;  // The first sending may yet arrive, over its old connection.
};

[[nodiscard]] bool may_be_repeat(const Submit& request);

// The answer, if the key has been used. Earlier submissions must have been committed.
[[nodiscard]] Result<std::optional<Submitted>> answer_repeat(Ledger& ledger, Uid uid, const Submit& request);

}  // namespace muster::controller
