#include "store/postgres/lease.h"

#include "store/postgres/leader_session.h"
#include "store/postgres/schema.h"
#include "store/records.h"

namespace muster::store::postgres {
namespace {

constexpr Seconds kLeasePatience{3};

// A restart of the server closes the holder's connection through no fault of the holder's.
constexpr std::string_view kTenure = R"sql(SELECT epoch, holder FROM lease
WHERE holder IS NOT NULL AND clock_timestamp() < greatest(renewed, pg_postmaster_start_time()) + term
  AND (renewed < pg_postmaster_start_time() OR EXISTS (SELECT FROM pg_stat_get_activity(backend))))sql";

class PostgresLease final : public Lease {
 public:
  PostgresLease(std::unique_ptr<Session> session, std::int64_t store_id)
      : session_(std::move(session)), store_id_(store_id) {}

  Result<std::optional<Epoch>> try_take(const LeaseHolder& self, Milliseconds term) override {
    MUSTER_ASSIGN(const std::optional<Tenure> held, tenure());
    if (held) return std::nullopt;
    std::optional<Epoch> epoch;
    const auto take = [&]() -> Result<> {
      MUSTER_TRY(lock_store(*session_));
      MUSTER_TRY(check_store());
      MUSTER_ASSIGN(epoch, begin_epoch(*session_));
      if (!epoch) return {};
      return session_->run(R"(UPDATE lease SET holder = ?, backend = pg_backend_pid(), renewed = clock_timestamp(),
                                               term = ? * interval '1 millisecond')",
                           {Stored<LeaseHolder>::encode(self), term.count()});
    };
    MUSTER_TRY(session_->transaction(take));
    return epoch;
  }

  // It does not wait for the disk, where it would queue behind large commits. Only a crash can lose it, and after that
  // the term starts afresh.
  Result<bool> renew(Epoch epoch, const LeaseHolder& self, Milliseconds term) override {
    MUSTER_ASSIGN(
        const std::int64_t renewed,
        session_->integer(R"(UPDATE lease SET holder = ?, backend = pg_backend_pid(), renewed = clock_timestamp(),
                                                        term = ? * interval '1 millisecond'
                                       WHERE epoch = ? AND holder IS NOT NULL
                                       RETURNING 1, set_config('synchronous_commit', 'off', true))",
                          {Stored<LeaseHolder>::encode(self), term.count(), static_cast<std::int64_t>(epoch)}));
    return renewed != 0;
  }

  Result<> give_up(Epoch epoch) override {
    return session_->run("UPDATE lease SET holder = NULL WHERE epoch = ?", {static_cast<std::int64_t>(epoch)});
  }

  Result<std::optional<Tenure>> tenure() override { return read_tenure(*session_); }

 private:
  // A standby may have waited through an upgrade or a move.
  Result<> check_store() {
    MUSTER_ASSIGN(const std::optional<Head> head, read_head(*session_));
    if (head && head->id == store_id_) return check_not_moved(*head);
    return fail(Errc::kWrongState, "the database's store has been replaced by another", "check [store] in muster.toml");
  }

  std::unique_ptr<Session> session_;
  std::int64_t store_id_;
};

}  // namespace

std::unique_ptr<Session> lease_session(std::string target) {
  return std::make_unique<Session>(
      Session::Settings{.target = std::move(target), .purpose = "muster lease", .patience = kLeasePatience});
}

std::unique_ptr<Lease> lease_in(std::unique_ptr<Session> session, std::int64_t store_id) {
  return std::make_unique<PostgresLease>(std::move(session), store_id);
}

Result<std::optional<Tenure>> read_tenure(Database& database) {
  std::optional<Tenure> tenure;
  MUSTER_TRY(database.run(kTenure, {}, [&](const Row& row) -> Result<bool> {
    MUSTER_ASSIGN(LeaseHolder holder, Stored<LeaseHolder>::decode(row.bytes(1)));
    tenure = {.epoch = static_cast<Epoch>(row.integer(0)), .holder = std::move(holder)};
    return false;
  }));
  return tenure;
}

Result<std::optional<Epoch>> begin_epoch(Database& database) {
  MUSTER_TRY(database.run("SELECT FROM lease FOR UPDATE"));
  MUSTER_ASSIGN(const std::optional<Tenure> held, read_tenure(database));
  if (held) return std::nullopt;
  // A leader that froze with a batch half sent keeps its locks, and none of the server's time limits covers that.
  MUSTER_TRY(database.run(R"(SELECT pg_terminate_backend(pid) FROM pg_stat_activity
                             WHERE datname = current_database() AND starts_with(application_name, convert_from(?, 'UTF8')))",
                          {LeaderSession::kPurpose}));
  // This waits for the row's lock, and so for the end of any write that has passed the check of its epoch.
  MUSTER_ASSIGN(const std::int64_t epoch, database.integer(R"(
      UPDATE head SET epoch = greatest(epoch + 1, (extract(epoch FROM clock_timestamp()) * 1000)::bigint)
      RETURNING epoch)"));
  MUSTER_TRY(database.run("UPDATE lease SET epoch = ?, holder = NULL", {epoch}));
  return static_cast<Epoch>(epoch);
}

}  // namespace muster::store::postgres
