#include "faults/database.h"

#include <algorithm>

namespace muster::faults {
namespace {

// What the planted bugs acknowledge first and store later.
bool is_stored_late(const World& world, const Changes& changes) {
  const bool starts = std::ranges::any_of(changes.jobs, is_active, &Job::state);
  return (world.has(Bug::kReplyBeforeCommit) && !changes.payloads.empty() && !starts) ||
         (world.has(Bug::kLaunchBeforeCommit) && changes.payloads.empty() && starts);
}

void plant_bugs(const World& world, Snapshot& snapshot) {
  if (world.has(Bug::kLastIdNotStored)) snapshot.last_job_id = {};
  for (Job& job : snapshot.jobs) {
    snapshot.last_job_id = std::max(snapshot.last_job_id, job.id);
    if (world.has(Bug::kQuoteEndsText)) {
      JobSpec spec = *job.spec;
      spec.comment = spec.comment.str().substr(0, spec.comment.str().find('\''));
      job.spec = std::make_shared<JobSpec>(std::move(spec));
    }
    for (HostShare& share : job.allocation) {
      if (world.has(Bug::kGpusNotLoaded)) share.devices.clear();
    }
  }
}

}  // namespace

class Database::Session final : public store::Store {
 public:
  Session(Database& database, Process& controller, store::Epoch epoch)
      : database_(database), world_(database.world_), controller_(controller), epoch_(epoch) {}

  Result<Snapshot> load() override {
    MUSTER_ASSIGN(Snapshot snapshot, ask(&Store::load));
    database_.referee_.store_loaded(controller_.name());
    plant_bugs(world_, snapshot);
    return snapshot;
  }

  Result<> commit(const Changes& changes) override {
    const bool was_alive = controller_.alive();
    if (world_.strikes_one_in(150)) controller_.kill();
    if (!controller_.step()) {
      if (was_alive) world_.count(Event::kCrashBeforeCommit);
      return fail(Errc::kUnreachable, "the controller has been killed");
    }
    MUSTER_TRY(check_may_write());
    if (world_.strikes_one_in(100)) return fail_commit(changes);
    if (is_stored_late(world_, changes)) {
      controller_.after({},
                        [&database = database_, &name = controller_.name(), changes] { database.keep(name, changes); });
      return {};
    }
    database_.keep(controller_.name(), changes);
    controller_.stall(world_.dice.up_to(Milliseconds{100}));  // Which gathers the next turn's batch.
    if (world_.strikes_one_in(150)) {
      world_.count(Event::kCrashAfterCommit);
      controller_.kill();
    }
    return {};
  }

  Result<bool> erase_history(TimePoint time, const std::function<bool()>& go_on) override {
    MUSTER_TRY(check_may_write());
    return ask(&Store::erase_history, time, go_on);
  }

  Result<> revise_notices(std::span<const Notice> changed, std::span<const std::uint64_t> erased) override {
    MUSTER_TRY(check_may_write());
    return ask(&Store::revise_notices, changed, erased);
  }

  Result<Payload> payload(JobId submission) override { return ask(&Store::payload, submission); }
  Result<std::vector<Job>> submission_of(JobId id) override { return ask(&Store::submission_of, id); }
  Result<JobUsage> usage(AttemptKey attempt) override { return ask(&Store::usage, attempt); }
  Result<std::vector<Notice>> notices() override { return ask(&Store::notices); }

  Result<> scan_steps(const ListSteps& query, const std::function<bool(Step)>& take) override {
    return ask(&Store::scan_steps, query, take);
  }

  Result<> scan(const ListHistory& query, const store::HistoryReader& reader) override {
    return ask(&Store::scan, query, reader);
  }

  Result<> scan_back(const JobFilter& filter, JobId before, const store::HistoryReader& reader) override {
    return ask(&Store::scan_back, filter, before, reader);
  }

  Result<std::optional<SubmissionKey>> find_submission(Uid uid, std::string_view key) override {
    return ask(&Store::find_submission, uid, key);
  }

  Result<> scan_audit(std::uint64_t after, std::optional<TimePoint> from,
                      const std::function<bool(AuditEntry)>& take) override {
    return ask(&Store::scan_audit, after, from, take);
  }

 private:
  template <class Answer, class... Parameters, class... Arguments>
  Answer ask(Answer (Store::*call)(Parameters...), const Arguments&... arguments) {
    (void)controller_.step();  // One that has been killed may read on: nobody will hear of it.
    if (epoch_ != 0) MUSTER_TRY(database_.reach(controller_));
    return (database_.contents().*call)(arguments...);
  }

  Result<> check_may_write() {
    MUSTER_TRY(database_.reach(controller_));
    if (epoch_ == database_.latest_.epoch) return {};
    if (world_.has(Bug::kCommitWithNoEpoch)) return {};
    world_.count(Event::kDeposedCommit);
    return fail(Errc::kDenied, "another controller has taken the lease");
  }

  Result<> fail_commit(const Changes& changes) {
    if (epoch_ == 0 || world_.dice.one_in(3)) {
      world_.count(Event::kFailedCommit);
      return fail(Errc::kSystem, "FAULT: the disk refuses the commit");
    }
    world_.count(Event::kDoubtfulCommit);
    if (world_.dice.one_in(2)) database_.keep(controller_.name(), changes);
    return fail(Errc::kUnreachable, "FAULT: the commit may or may not have been stored");
  }

  Database& database_;
  World& world_;
  Process& controller_;
  store::Epoch epoch_;
};

class Database::LeaseSession final : public store::Lease {
 public:
  LeaseSession(Database& database, Process& controller)
      : database_(database), world_(database.world_), controller_(controller) {}
  LeaseSession(const LeaseSession&) = delete;
  LeaseSession& operator=(const LeaseSession&) = delete;

  ~LeaseSession() override {
    if (database_.holder_ != this) return;
    database_.holder_ = nullptr;
    if (!database_.network_.is_severed(controller_.machine(), kMachine)) database_.lease_ends_ = {};
  }

  Result<std::optional<store::Epoch>> try_take(const store::LeaseHolder& self, Milliseconds term) override {
    MUSTER_TRY(reach());
    if (is_held()) return std::nullopt;
    if (++database_.latest_.epoch > 1) world_.count(Event::kFailover);
    world_.trace("takes the lease, with epoch {}", database_.latest_.epoch);
    database_.referee_.lease_taken(controller_.name());
    hold(self, term);
    return database_.latest_.epoch;
  }

  Result<bool> renew(store::Epoch epoch, const store::LeaseHolder& self, Milliseconds term) override {
    MUSTER_TRY(reach());
    if (epoch == database_.latest_.epoch) hold(self, term);
    return epoch == database_.latest_.epoch;
  }

  Result<> give_up(store::Epoch epoch) override {
    MUSTER_TRY(reach());
    if (epoch == database_.latest_.epoch) database_.lease_ends_ = {};
    return {};
  }

  Result<std::optional<store::Tenure>> tenure() override {
    MUSTER_TRY(reach());
    return is_held() ? std::optional(database_.latest_) : std::nullopt;
  }

 private:
  [[nodiscard]] bool is_held() const { return database_.lease_ends_ > world_.now(); }

  Result<> reach() {
    if (!controller_.alive()) return fail(Errc::kUnreachable, "the controller has been killed");
    return database_.reach(controller_);
  }

  void hold(const store::LeaseHolder& self, Milliseconds term) {
    database_.latest_.holder = self;
    database_.holder_ = this;
    database_.term_ = term;
    database_.lease_ends_ = world_.now() + term;
    database_.referee_.lease_held(controller_.name(), database_.lease_ends_);
  }

  Database& database_;
  World& world_;
  Process& controller_;
};

Result<std::unique_ptr<store::Store>> Database::open_store(Process& controller, store::Epoch epoch) {
  if (epoch != 0) MUSTER_TRY(reach(controller));
  return std::make_unique<Session>(*this, controller, epoch);
}

std::unique_ptr<store::Lease> Database::open_lease(Process& controller) {
  return std::make_unique<LeaseSession>(*this, controller);
}

void Database::go_away(Milliseconds span) {
  world_.trace("FAULT: the store is away for {} ms", span.count());
  away_until_ = std::max(away_until_, world_.now() + span);
  if (lease_ends_ > world_.now()) lease_ends_ = away_until_ + term_;
}

void Database::end_lease() {
  if (std::exchange(lease_ends_, {}) > world_.now()) world_.trace("FAULT: the lease lapses early");
}

Result<> Database::reach(const Process& controller) {
  if (away_until_ <= world_.now() && !network_.is_severed(controller.machine(), kMachine)) return {};
  world_.count(Event::kStoreAway);
  return fail(Errc::kUnreachable, "the store is away");
}

void Database::keep(const std::string& controller, const Changes& changes) {
  referee_.committed(controller, changes);
  if (const Result<> stored = contents_->commit(changes); !stored)
    world_.breach(Promise::kStored, "SQLite refuses a commit: " + stored.error().cause);
}

}  // namespace muster::faults
