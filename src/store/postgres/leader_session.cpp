#include "store/postgres/leader_session.h"

#include "base/system.h"

namespace muster::store::postgres {

LeaderSession::LeaderSession(std::string target, Epoch epoch)
    : Session({.target = std::move(target), .purpose = std::string(kPurpose), .patience = kPatience, .rests = true}),
      epoch_(static_cast<std::int64_t>(epoch)),
      mark_(static_cast<std::int64_t>(random_bits() >> 2)) {}

Result<> LeaderSession::transaction(const std::function<Result<>()>& work) {
  if (in_doubt_) {
    return fail(Errc::kUnreachable, "the database was away during an earlier change", "try again in a moment");
  }
  const Result<> first = try_once(work);
  return first || in_doubt_ || first.error().code != Errc::kUnreachable ? first : try_once(work);
}

Result<> LeaderSession::try_once(const std::function<Result<>()>& work) {
  Result<> outcome = Session::transaction([&]() -> Result<> {
    MUSTER_TRY(run("SELECT begin_write(?, ?)", {epoch_, ++mark_}));
    return work();
  });
  if (outcome || outcome.error().code != Errc::kUnreachable || !may_have_committed()) return outcome;
  Result<std::int64_t> stored = last_mark();
  if (stored) return *stored == mark_ ? Result<>() : outcome;
  in_doubt_ = true;
  return fail_within("the change may or may not have been stored", std::move(stored).error());
}

Result<> LeaderSession::settle() {
  if (!in_doubt_) return {};
  MUSTER_TRY(last_mark());
  in_doubt_ = false;
  return {};
}

// By a write, whose commit waits until everything before it is on the synchronous replicas too.
Result<std::int64_t> LeaderSession::last_mark() {
  std::int64_t mark = 0;
  MUSTER_TRY(Session::transaction([&]() -> Result<> {
    MUSTER_ASSIGN(mark, integer("SELECT begin_write(?, NULL)", {epoch_}));
    return {};
  }));
  return mark;
}

}  // namespace muster::store::postgres
