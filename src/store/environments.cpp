#include "store/environments.h"

#include <utility>

#include "store/records.h"

namespace muster::store {

Result<> Environments::add(JobId submission, const Inheritance& inheritance) {
  const auto id = static_cast<std::int64_t>(submission);
  const auto [entry, is_new] = by_record_.try_emplace(Stored<Inheritance>::encode(inheritance), Known{.row = id});
  auto& [record, known] = *entry;
  if (is_new) {
    remembered_bytes_ += record.capacity();
    MUSTER_TRY(database_.run("INSERT INTO environments VALUES (?, ?)", {id, record}));
    MUSTER_TRY(database_.run("INSERT INTO environment_uses VALUES (?, 1)", {id}));
  } else {
    by_latest_user_.erase(known.latest_user);
    MUSTER_TRY(database_.run("UPDATE environment_uses SET uses = uses + 1 WHERE id = ?", {known.row}));
  }
  MUSTER_TRY(database_.run("INSERT INTO live_submissions VALUES (?, ?)", {id, known.row}));
  known.latest_user = submission;
  by_latest_user_.emplace_hint(by_latest_user_.end(), submission, &record);
  while (remembered_bytes_ > kMostRememberedBytes) forget_that_of(by_latest_user_.begin()->first);
  return {};
}

Result<> Environments::retire(std::span<const JobId> submissions) {
  if (submissions.empty()) return {};
  for (const JobId submission : submissions) {
    forget_that_of(submission);
    const auto id = static_cast<std::int64_t>(submission);
    MUSTER_TRY(database_.run(R"(UPDATE environment_uses SET uses = uses - 1
                                WHERE id = (SELECT environment FROM live_submissions WHERE id = ?))",
                             {id}));
    MUSTER_TRY(database_.run("DELETE FROM live_submissions WHERE id = ?", {id}));
  }
  MUSTER_TRY(database_.run("DELETE FROM environments WHERE id IN (SELECT id FROM environment_uses WHERE uses = 0)"));
  return database_.run("DELETE FROM environment_uses WHERE uses = 0");
}

void Environments::begin_try() {
  if (!std::exchange(is_in_doubt_, true)) return;
  by_record_.clear();
  by_latest_user_.clear();
  remembered_bytes_ = 0;
}

void Environments::forget_that_of(JobId submission) {
  if (const auto user = by_latest_user_.extract(submission))
    remembered_bytes_ -= by_record_.extract(*user.mapped()).key().capacity();
}

}  // namespace muster::store
