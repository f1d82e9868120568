#include "controller/ledger.h"

#include <fmt/core.h>

#include "base/log.h"
#include "base/text.h"
#include "cluster/advance.h"
#include "controller/people.h"
#include "scheduler/shortlist.h"

namespace muster::controller {

Ledger::Ledger(std::unique_ptr<store::Store> store, std::string folder)
    : folder_(std::move(folder)), store_(std::move(store)) {}

Result<Ledger> Ledger::open(std::unique_ptr<store::Store> store, const std::string& folder, Config config) {
  Ledger ledger(std::move(store), folder);
  if (config.postgresql.empty()) ledger.reserve_.emplace(folder + "/reserve");
  MUSTER_TRY(ledger.load(std::move(config)));
  if (ledger.reserve_ && !ledger.reserve_->try_to_hold())
    log("the disk of {} is full: new jobs are refused until it has space", folder);
  return ledger;
}

void Ledger::begin_commit() {
  if (is_short_of_space()) {
    advance(*core_, cluster::Starts::kWithheld);
  } else {
    pace_.advance(*core_);
  }
  Changes& changes = unstored_.emplace(core_->take_output()).changes;
  if (screen_notices && !changes.notices.empty()) screen_notices(changes.notices);
  if (is_large(core_->inventory())) history_.allow_lag();
}

bool Ledger::flush_meanwhile() {
  constexpr std::size_t kLeastJobs = 32;
  const Changes& changes = unstored_.value().changes;
  is_being_flushed_ = changes.jobs.size() >= kLeastJobs && store_->start_commit(changes);
  return is_being_flushed_;
}

Result<cluster::Output> Ledger::end_commit() {
  const bool is_stored = std::exchange(is_being_flushed_, false) && store_->finish_commit();
  cluster::Output output = std::exchange(unstored_, std::nullopt).value();
  if (output.changes.empty()) return output;
  if (!is_stored) MUSTER_TRY(store_now(output.changes));
  history_.follow(output.changes, [this](JobId id) {
    const Job* job = core_->state().find(id);
    return job != nullptr && job->array ? job->submission() : JobId{};
  });
  return output;
}

Result<> Ledger::store_now(const Changes& changes) {
  Result<> stored = store_->commit(changes);
  if (!stored && reserve_ && reserve_->held()) {
    log("{}; new jobs are refused until it has space", stored.error().cause);
    reserve_->release();
    stored = store_->commit(changes);
  }
  return stored;
}

std::optional<TimePoint> Ledger::next_alarm() const {
  return earliest(cluster::next_alarm(*core_), is_short_of_space() ? std::nullopt : pace_.next_pass(*core_));
}

Result<> Ledger::roll_back() { return load(core_->config()); }

Result<> Ledger::load(Config config) {
  std::unique_ptr<cluster::Core> loaded;
  MUSTER_TRY(store_->load_in_parts([&](Snapshot part) {
    if (loaded) {
      loaded->restore_jobs(std::move(part));
    } else {
      loaded = std::make_unique<cluster::Core>(std::move(config), std::move(part), current_time());
    }
  }));
  core_ = std::move(loaded);
  core_->look_up = look_up_person;
  outlook_ = {};
  return {};
}

Result<> Ledger::check_space() {
  if (!is_short_of_space()) return {};
  if (reserve_->try_to_hold()) {
    log("the disk has space again");
    return {};
  }
  return fail(Errc::kSystem, fmt::format("the controller's disk is full, at {}", in_quotes(folder_)),
              "accepted jobs are kept, and new ones are taken again once space is freed there");
}

Result<> Ledger::recall(JobId id) {
  if (core_->state().find(id) != nullptr) return {};
  MUSTER_ASSIGN(std::vector<Job> jobs, history_.submission_of(id));
  core_->recall(std::move(jobs));
  return {};
}

Result<> Ledger::recall_targets(const Dependencies& dependencies) {
  for (const Condition& condition : dependencies.conditions) {
    if (condition.kind != DependencyKind::kSingleton && condition.verdict != Verdict::kFulfilled) {
      MUSTER_TRY(recall(condition.job));
    }
  }
  return {};
}

}  // namespace muster::controller
