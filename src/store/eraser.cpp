#include "store/eraser.h"

namespace muster::store {
namespace {

constexpr Milliseconds kTurnOfAnotherThread{25};

// Some of one job's steps, and the job if they were its last. An array's own record and its script go at the very
// end, since its tasks cannot be recalled without them. Returns whether there was anything to erase.
Result<bool> erase_piece(Database& database, TimePoint time) {
  MUSTER_ASSIGN(const std::int64_t submission,
                database.integer("SELECT id FROM retired_submissions WHERE end_time < ? ORDER BY end_time, id LIMIT 1",
                                 {time.time_since_epoch().count()}));
  if (submission == 0) return false;
  MUSTER_ASSIGN(const std::int64_t task,
                database.integer("SELECT id FROM jobs WHERE array_id = ?1 AND id != ?1 LIMIT 1", {submission}));
  const std::int64_t job = task != 0 ? task : submission;
  MUSTER_TRY(database.run(R"(DELETE FROM steps WHERE (job, attempt, step) IN
                        (SELECT job, attempt, step FROM steps WHERE job = ? LIMIT 256))",
                          {job}));
  MUSTER_ASSIGN(const std::int64_t steps_left, database.integer("SELECT 1 FROM steps WHERE job = ? LIMIT 1", {job}));
  if (steps_left != 0) return true;
  MUSTER_TRY(database.run("DELETE FROM usage WHERE job = ?", {job}));
  MUSTER_TRY(database.run("DELETE FROM runs WHERE id = ?", {job}));
  MUSTER_TRY(database.run("DELETE FROM jobs WHERE id = ?", {job}));
  if (job != submission) return true;
  MUSTER_TRY(database.run("DELETE FROM submissions WHERE id = ?", {submission}));
  MUSTER_TRY(database.run(R"(DELETE FROM retired_submissions
                        WHERE end_time = (SELECT min(end_time) FROM retired_submissions) AND id = ?)",
                          {submission}));
  return true;
}

Result<bool> erase_pieces(Database& database, TimePoint time, const std::function<bool()>& go_on) {
  bool more = true;
  MUSTER_TRY(database.transaction([&]() -> Result<> {
    do {
      MUSTER_ASSIGN(more, erase_piece(database, time));
    } while (more && go_on());
    return {};
  }));
  return more;
}

}  // namespace

std::function<bool()> lasting(Milliseconds span) {
  return [span, deadline = std::optional<std::chrono::steady_clock::time_point>()]() mutable {
    const auto now = std::chrono::steady_clock::now();
    if (!deadline) deadline = now + span;
    return now < *deadline;
  };
}

Result<bool> Eraser::erase(TimePoint time, const std::function<bool()>& go_on) {
  if (under_way_.valid()) {
    if (under_way_.wait_for(Seconds{0}) == std::future_status::timeout) return true;
    MUSTER_ASSIGN(const bool more, under_way_.get());
    if (!more) return false;
  }
  std::packaged_task<Result<bool>(Database&)> chore(
      [time](Database& database) { return erase_pieces(database, time, lasting(kTurnOfAnotherThread)); });
  std::future<Result<bool>> outcome = chore.get_future();
  if (!database_.do_meanwhile(std::move(chore))) return erase_pieces(database_, time, go_on);
  under_way_ = std::move(outcome);
  return true;
}

}  // namespace muster::store
