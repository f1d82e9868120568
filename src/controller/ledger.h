#pragma once

#include <memory>
#include <optional>

#include "cluster/core.h"
#include "controller/history_view.h"
#include "controller/outlook.h"
#include "controller/pass_pace.h"
#include "controller/space_reserve.h"
#include "store/store.h"

namespace muster::controller {

// The core and the store, kept in agreement even when the disk is full.
class Ledger {
 public:
  [[nodiscard]] static Result<Ledger> open(std::unique_ptr<store::Store> store, const std::string& folder,
                                           Config config);

  [[nodiscard]] cluster::Core& core() { return *core_; }
  [[nodiscard]] store::Store& store() { return *store_; }
  [[nodiscard]] HistoryView& history() { return history_; }  // For reads, since those of store() can be slow.
  [[nodiscard]] Outlook& outlook() { return outlook_; }
  [[nodiscard]] PassPace& pace() { return pace_; }

  // Sees each turn's notices before they are stored, and may change them.
  std::function<void(std::vector<Notice>&)> screen_notices;

  // Together these advance the core and store what has changed. If that fails, the core is ahead of the store: roll
  // back. Between them the core may take events, which count towards the next commit.
  void begin_commit();
  // Has another thread write it, if the store can and the commit is large enough to gain by it.
  [[nodiscard]] bool flush_meanwhile();
  [[nodiscard]] bool is_committing() const { return unstored_.has_value(); }
  [[nodiscard]] Result<cluster::Output> end_commit();

  // When to commit again if nothing happens.
  [[nodiscard]] std::optional<TimePoint> next_alarm() const;

  // Replaces the core with one made from the store, as at a start.
  [[nodiscard]] Result<> roll_back();

  // While the disk is full, no job is accepted or started. Looks whether space has returned.
  [[nodiscard]] Result<> check_space();
  [[nodiscard]] bool is_short_of_space() const { return reserve_ && !reserve_->held(); }

  // Brings the job back into the core for this turn, if it has been retired.
  [[nodiscard]] Result<> recall(JobId id);

  // The same for each job that is still waited for.
  [[nodiscard]] Result<> recall_targets(const Dependencies& dependencies);

 private:
  Ledger(std::unique_ptr<store::Store> store, std::string folder);
  [[nodiscard]] Result<> load(Config config);
  [[nodiscard]] Result<> store_now(const Changes& changes);

  std::string folder_;
  std::optional<cluster::Output> unstored_;  // The store may be reading it, and so must end first.
  std::unique_ptr<store::Store> store_;
  HistoryView history_{*store_};
  std::unique_ptr<cluster::Core> core_;
  std::optional<SpaceReserve> reserve_;  // Only where the store is on this machine's disk.
  bool is_being_flushed_ = false;
  Outlook outlook_;
  PassPace pace_;
};

}  // namespace muster::controller
