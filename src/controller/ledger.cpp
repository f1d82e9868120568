#include "controller/ledger.h"

#include <sys/stat.h>

#include <fmt/core.h>

#include "base/files.h"
#include "base/log.h"
#include "base/text.h"
#include "cluster/advance.h"
#include "controller/people.h"

namespace muster::controller {
namespace {

// The store holds every user's scripts and environment.
Result<> make_private_folder(const std::string& folder) {
  MUSTER_TRY(make_folders(folder, 0700));
  struct stat status{};
  if (::stat(folder.c_str(), &status) != 0) return fail_errno(fmt::format("cannot look at {}", in_quotes(folder)));
  if (status.st_uid != ::geteuid()) {
    return fail(Errc::kDenied, fmt::format("{} belongs to another user", in_quotes(folder)),
                "run the controller as that user, or choose another MUSTER_HOME");
  }
  if (::chmod(folder.c_str(), 0700) != 0) return fail_errno(fmt::format("cannot make {} private", in_quotes(folder)));
  return {};
}

}  // namespace

Ledger::Ledger(std::unique_ptr<store::Store> store, const std::string& folder)
    : folder_(folder), store_(std::move(store)), reserve_(folder + "/reserve") {}

Result<Ledger> Ledger::open(const std::string& folder, Config config) {
  MUSTER_TRY(make_private_folder(folder));
  MUSTER_ASSIGN(auto store, store::open_sqlite(folder + "/muster.db"));
  Ledger ledger(std::move(store), folder);
  MUSTER_TRY(ledger.load(std::move(config)));
  if (!ledger.reserve_.try_to_hold()) log("the disk of {} is full: new jobs are refused until it has space", folder);
  return ledger;
}

Result<cluster::Output> Ledger::commit() {
  advance(*core_, reserve_.held() ? cluster::Starts::kAllowed : cluster::Starts::kWithheld);
  cluster::Output output = core_->take_output();
  if (screen_notices && !output.changes.notices.empty()) screen_notices(output.changes.notices);
  if (output.changes.empty()) return output;
  Result<> stored = store_->commit(output.changes);
  if (!stored && reserve_.held()) {
    log("{}; new jobs are refused until it has space", stored.error().cause);
    reserve_.release();
    stored = store_->commit(output.changes);
  }
  MUSTER_TRY(std::move(stored));
  return output;
}

Result<> Ledger::roll_back() { return load(core_->config()); }

Result<> Ledger::load(Config config) {
  MUSTER_ASSIGN(Snapshot snapshot, store_->load());
  core_ = std::make_unique<cluster::Core>(std::move(config), std::move(snapshot), current_time());
  core_->look_up = look_up_person;
  outlook_ = {};
  return {};
}

Result<> Ledger::check_space() {
  if (reserve_.held()) return {};
  if (reserve_.try_to_hold()) {
    log("the disk has space again");
    return {};
  }
  return fail(Errc::kSystem, fmt::format("the controller's disk is full, at {}", in_quotes(folder_)),
              "accepted jobs are kept, and new ones are taken again once space is freed there");
}

Result<> Ledger::recall(JobId id) {
  if (core_->state().find(id) != nullptr) return {};
  MUSTER_ASSIGN(std::vector<Job> jobs, store_->submission_of(id));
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
