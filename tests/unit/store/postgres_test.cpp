#include <future>

#include <gmock/gmock.h>

#include "store/copy.h"
#include "store/postgres/leader_session.h"
#include "store/postgres/schema.h"
#include "store/schema.h"
#include "store/server.h"
#include "store/sql_store.h"
#include "support/sample_cluster.h"

namespace muster::store {
namespace {

using test::refusal;
using test::wait_until;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

constexpr Seconds kLongTerm{600};
constexpr Seconds kNoTerm{0};

class PostgresTest : public ::testing::Test {
 protected:
  PostgresTest() { server_.empty(); }

  std::unique_ptr<Lease> lease() { return open_lease(config_, folder_.path()).value(); }
  std::unique_ptr<Store> store_of(Epoch epoch) { return open_store(config_, folder_.path(), epoch).value(); }
  Epoch lead(Seconds term = kNoTerm) { return lease()->try_take({.name = "a"}, term).value().value(); }

  void set_on_server(const std::string& name, const std::string& value) {
    ASSERT_TRUE(admin_.run(fmt::format("ALTER SYSTEM SET {} = '{}'", name, value)));
    ASSERT_TRUE(admin_.run("SELECT pg_reload_conf()"));
    wait_until([&] { return admin_.integer(fmt::format("SELECT current_setting('{}') = '{}'", name, value)) == 1; });
  }

  // From then on a commit is stored at once, and answered only when that is set back.
  void demand_a_replica() {
    set_on_server("synchronous_standby_names", "absent");
    ASSERT_TRUE(admin_.run("CHECKPOINT"));  // The process that does this is also the one that tells the others.
    ASSERT_TRUE(admin_.run("CHECKPOINT"));
  }

  static Changes entry(std::uint64_t last_job) { return {.last_job_id = JobId{last_job}, .audit = {{.action = "x"}}}; }

  test::Server& server_ = test::Server::shared();
  postgres::Session admin_ = server_.session("admin");
  test::ScratchFolder folder_;
  Config config_{.postgresql = server_.target()};
};

TEST_F(PostgresTest, OneHoldsTheLeaseUntilItGivesItUp) {
  const auto first = lease();
  const auto second = lease();
  EXPECT_FALSE(second->tenure().value());
  const Epoch epoch = first->try_take({.name = "a", .addresses = {"head"}, .port = 7}, kLongTerm).value().value();
  EXPECT_FALSE(second->try_take({.name = "b"}, kLongTerm).value());
  const Tenure tenure = second->tenure().value().value();
  EXPECT_EQ(tenure.epoch, epoch);
  EXPECT_THAT(tenure.holder.addresses, ElementsAre("head"));

  ASSERT_TRUE(first->give_up(epoch));
  EXPECT_GT(second->try_take({.name = "b"}, kLongTerm).value(), epoch);
  EXPECT_EQ(first->renew(epoch, {.name = "a"}, kLongTerm), false);
  ASSERT_TRUE(first->give_up(epoch));
  EXPECT_EQ(first->tenure().value().value().holder.name, "b");
}

TEST_F(PostgresTest, ALapsedLeaseIsHeldAgainIfNobodyTookIt) {
  const auto own = lease();
  const Epoch epoch = own->try_take({.name = "a"}, kNoTerm).value().value();
  EXPECT_FALSE(own->tenure().value());
  EXPECT_EQ(own->renew(epoch, {.name = "a"}, kLongTerm), true);
  EXPECT_TRUE(own->tenure().value());
}

TEST_F(PostgresTest, TheLeaseEndsWithItsHoldersConnection) {
  const Epoch epoch = lead(kLongTerm);
  const auto standby = lease();
  wait_until([&] { return standby->try_take({.name = "b"}, kLongTerm).value() > epoch; });
}

TEST_F(PostgresTest, EpochsGoOnGrowingInANewDatabase) {
  const Epoch epoch = lead();
  server_.empty();
  const test::ScratchFolder other;
  EXPECT_GT(open_lease(config_, other.path()).value()->try_take({}, kNoTerm).value(), epoch);
}

TEST_F(PostgresTest, ADeposedLeaderCannotWriteAtAll) {
  const auto old = store_of(lead());
  ASSERT_TRUE(old->commit(entry(1)));
  const auto next = store_of(lead());
  EXPECT_TRUE(is_deposed(old->commit(entry(2)).error()));
  EXPECT_TRUE(is_deposed(old->erase_history(TimePoint::max(), [] { return true; }).error()));
  EXPECT_TRUE(is_deposed(old->revise_notices(std::array{Notice{.serial = 1}}, {}).error()));
  EXPECT_EQ(next->load().value().last_job_id, JobId{1});
  EXPECT_THAT(next->notices().value(), IsEmpty());
}

TEST_F(PostgresTest, ALeaderThatFreezesInATransactionHoldsUpNeitherRenewalNorTakeover) {
  const auto own = lease();
  const Epoch epoch = own->try_take({}, kNoTerm).value().value();
  store_of(epoch);
  postgres::LeaderSession frozen(config_.postgresql, epoch);
  std::unique_ptr<Store> next;
  const Result<> woken = frozen.transaction([&]() -> Result<> {
    MUSTER_TRY(frozen.integer("UPDATE counters SET last_job_id = 9 RETURNING 1"));
    EXPECT_EQ(own->renew(epoch, {}, kNoTerm), true);
    next = store_of(lead());
    return next->commit(entry(1));
  });
  EXPECT_TRUE(is_deposed(woken.error()));
  EXPECT_EQ(next->load().value().last_job_id, JobId{1});
}

TEST_F(PostgresTest, OfControllersThatStartTogetherOnAnEmptyDatabaseOneLeads) {
  std::array<test::ScratchFolder, 4> folders;
  std::array<std::unique_ptr<Lease>, 4> leases;
  std::atomic<int> leaders = 0;
  const auto start = [&](std::size_t i) -> Result<> {
    if (!leases[i]) {
      MUSTER_ASSIGN(leases[i], open_lease(config_, folders[i].path()));
    }
    MUSTER_ASSIGN(const std::optional<Epoch> epoch, leases[i]->try_take({}, kLongTerm));
    leaders += epoch ? 1 : 0;
    return {};
  };
  std::vector<std::jthread> controllers;
  controllers.reserve(leases.size());
  for (std::size_t i = 0; i < leases.size(); ++i) {
    controllers.emplace_back([&, i] {
      wait_until([&] {
        const Result<> started = start(i);
        EXPECT_TRUE(started || started.error().code == Errc::kUnreachable) << refusal(started);
        return started.has_value();
      });
    });
  }
  controllers.clear();
  EXPECT_EQ(leaders, 1);
}

TEST_F(PostgresTest, AfterARestartTheLeaderStillHasItsLeaseAndItsStore) {
  const auto own = lease();
  const Epoch epoch = own->try_take({.name = "a"}, kLongTerm).value().value();
  const auto store = store_of(epoch);
  ASSERT_TRUE(store->commit(entry(1)));
  server_.tell("stop");
  const Result<> refused = store->commit(entry(2));
  EXPECT_EQ(refused.error().code, Errc::kUnreachable);
  EXPECT_THAT(refused.error().cause, ::testing::StartsWith("the database is away"));
  EXPECT_EQ(open_lease(config_, folder_.path()).error().code, Errc::kUnreachable);

  server_.tell("start");
  EXPECT_FALSE(lease()->try_take({.name = "b"}, kLongTerm).value());
  EXPECT_EQ(own->renew(epoch, {.name = "a"}, kLongTerm), true);
  EXPECT_EQ(store->load().value().last_job_id, JobId{1});
  EXPECT_TRUE(store->commit(entry(3)));
}

TEST_F(PostgresTest, AHungServerIsGivenUpOn) {
  postgres::Session session = server_.session();
  ASSERT_TRUE(session.run("SELECT 1"));
  session.set_patience(Milliseconds{100});
  server_.tell("freeze");
  const Result<std::int64_t> answer = session.integer("SELECT 1");
  server_.tell("thaw");
  EXPECT_THAT(refusal(answer), HasSubstr("has not answered"));
  session.set_patience(Seconds{30});
  EXPECT_EQ(session.integer("SELECT 1"), 1);
}

TEST_F(PostgresTest, ACommitThatIsCutOffBeforeItIsStoredIsMadeAgain) {
  const auto store = store_of(lead());
  ASSERT_TRUE(server_.session().run_script(R"(
      CREATE SEQUENCE tries;
      CREATE FUNCTION hang_up() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        IF nextval('tries') = 1 THEN PERFORM pg_terminate_backend(pg_backend_pid()), pg_sleep(30); END IF;
        RETURN NULL;
      END $$;
      CREATE CONSTRAINT TRIGGER once AFTER INSERT ON audit INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION hang_up();)"));
  EXPECT_TRUE(store->commit(entry(1)));
  EXPECT_EQ(admin_.integer("SELECT last_value FROM tries"), 2);
  EXPECT_EQ(admin_.integer("SELECT count(*) FROM audit"), 1);
}

TEST_F(PostgresTest, ACommitThatIsCutOffAfterItIsStoredSucceedsOnce) {
  const auto store = store_of(lead());
  demand_a_replica();
  auto committed = std::async(std::launch::async, [&] { return store->commit(entry(1)); });
  wait_until([&] {
    return admin_.integer("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep'") == 1;
  });
  set_on_server("synchronous_standby_names", "");
  EXPECT_TRUE(committed.get());
  EXPECT_EQ(admin_.integer("SELECT count(*) FROM audit"), 1);
}

TEST_F(PostgresTest, ACommitWhoseOutcomeIsUnknownSaysSoAndTheNextLoadTells) {
  const Epoch epoch = lead();
  store_of(epoch);
  auto owned =
      std::make_unique<postgres::LeaderSession>(config_.postgresql + " options=-csynchronous_commit=off", epoch);
  postgres::Session& session = *owned;
  const auto store = store_in(std::move(owned));
  ASSERT_TRUE(store->load());
  demand_a_replica();
  session.set_patience(Milliseconds{300});
  EXPECT_THAT(refusal(store->commit(entry(1))), HasSubstr("may or may not have been stored"));
  session.set_patience(Seconds{30});
  set_on_server("synchronous_standby_names", "");
  EXPECT_THAT(refusal(store->commit(entry(1))), HasSubstr("an earlier change"));

  wait_until([&] { return store->load().has_value(); });
  EXPECT_EQ(admin_.integer("SELECT count(*) FROM audit"), std::to_underlying(store->load().value().last_job_id));
  EXPECT_TRUE(store->commit(entry(2)));
}

TEST_F(PostgresTest, RefusesANewerStoreAndLeavesIt) {
  const auto waiting = lease();
  const Epoch epoch = lead();
  ASSERT_TRUE(admin_.run("UPDATE head SET version = 9999"));
  EXPECT_THAT(refusal(open_lease(config_, folder_.path())), HasSubstr("from a newer release"));
  EXPECT_THAT(refusal(open_store(config_, folder_.path(), epoch)), HasSubstr("from a newer release"));
  EXPECT_THAT(refusal(waiting->try_take({}, kLongTerm)), HasSubstr("from a newer release"));
  EXPECT_EQ(admin_.integer("SELECT epoch FROM head WHERE version = 9999"), epoch);
}

TEST_F(PostgresTest, RefusesAnotherProgramsSchema) {
  ASSERT_TRUE(server_.session().run_script("CREATE SCHEMA muster; CREATE TABLE muster.jobs (a integer);"));
  EXPECT_THAT(refusal(open_lease(config_, folder_.path())), HasSubstr("another program's"));
}

TEST_F(PostgresTest, RefusesAnotherClustersDatabaseButLetsAClusterBeRenamed) {
  store_of(lead());
  config_.settings.name = "lab";
  const test::ScratchFolder standby;
  EXPECT_THAT(refusal(open_lease(config_, standby.path())), HasSubstr("belongs to the cluster 'cluster'"));
  store_of(lead());
  EXPECT_TRUE(open_lease(config_, standby.path()));
}

TEST_F(PostgresTest, DoesNotStartAfreshWhereTheClusterHasAStore) {
  lead();
  EXPECT_THAT(refusal(open_store({}, folder_.path(), 0)), HasSubstr("store is in PostgreSQL"));
  server_.empty();
  EXPECT_THAT(refusal(open_lease(config_, folder_.path())), HasSubstr("the database is empty"));
  const test::ScratchFolder other;
  ASSERT_TRUE(open_lease(config_, other.path()));
  EXPECT_THAT(refusal(open_lease(config_, folder_.path())), HasSubstr("holds another store"));
}

TEST_F(PostgresTest, AWrongConnectionStringIsNotWaitedFor) {
  for (const char* mistake : {" dbname=wrong", " user=wrong", " wrong=1", " sslmode=wrong"}) {
    const Error error = open_lease({.postgresql = server_.target() + mistake}, folder_.path()).error();
    EXPECT_EQ(error.code, Errc::kBadValue) << error.cause;
    EXPECT_THAT(error.cause, HasSubstr("wrong"));
  }
}

TEST_F(PostgresTest, WarnsOfSettingsThatCanLoseCommits) {
  EXPECT_THAT(postgres::durability_warnings(admin_).value(), IsEmpty());
  set_on_server("fsync", "off");
  const auto replica = postgres::Connection::open(server_.target("admin") + " replication=true");
  ASSERT_TRUE(replica);
  postgres::Session ordinary = server_.session();
  EXPECT_THAT(postgres::durability_warnings(ordinary).value(),
              ElementsAre(HasSubstr("fsync off"), HasSubstr("asynchronous")));
  set_on_server("fsync", "on");
}

TEST_F(PostgresTest, VerifyingFindsARowThatIsChangedMissingOrExtra) {
  store_of(lead());
  Sqlite file = Sqlite::open(":memory:").value();
  ASSERT_TRUE(migrate(file, migrations()));
  ASSERT_TRUE(file.run("INSERT INTO jobs VALUES (1, 0, 1, NULL, NULL, 0, -5, x'00ff'), (2, 0, 1, 2, 7, 0, 5, x'')"));
  for (const char* harm :
       {"UPDATE jobs SET record = '\\x00fe' WHERE id = 1", "UPDATE jobs SET array_id = 0 WHERE id = 1",
        "DELETE FROM jobs WHERE id = 2", "INSERT INTO jobs VALUES (3, 0, 1, 2, 7, 0, 5, '')"}) {
    ASSERT_TRUE(admin_.transaction([&] { return copy_to_server(file, admin_); }));
    EXPECT_EQ(verify_copy(file, admin_), 3);
    ASSERT_TRUE(admin_.run(harm));
    EXPECT_THAT(refusal(verify_copy(file, admin_)), HasSubstr("the table jobs differs")) << harm;
  }
}

// Plans are kept, so those made while the tables were empty must serve as well as those made later.
TEST_F(PostgresTest, NoLookUpOrCommitReadsTheHistory) {
  const Epoch epoch = lead();
  store_of(epoch);
  auto owned = std::make_unique<postgres::LeaderSession>(config_.postgresql, epoch);
  postgres::Session& session = *owned;
  const auto store = store_in(std::move(owned));
  const auto rows_read = [&] {
    EXPECT_TRUE(session.run("SELECT pg_stat_force_next_flush()"));
    return session
        .integer(
            "SELECT sum(pg_stat_get_tuples_returned(oid))::bigint FROM pg_class WHERE relnamespace = "
            "'muster'::regnamespace")
        .value();
  };
  const auto rows_read_by_a_jobs_life = [&](JobId id) {
    const std::int64_t before = rows_read();
    const TimePoint end(Seconds{std::to_underlying(id)});
    const Job job{.id = id, .spec = std::make_shared<const JobSpec>(), .state = JobState::kRunning, .start_time = end};
    Job ended = job;
    ended.end_time = end;
    const HistoryReader reader{.wants = [](JobId) { return true; }, .take = [](const Job&) { return Result<>(); }};
    EXPECT_TRUE(
        store->commit({.payloads = {{id, {}}}, .jobs = {job}, .audit = {{}}, .submission_keys = {{.key = "k"}}}));
    EXPECT_TRUE(store->load() && store->payload(id) && store->submission_of(id) && store->find_submission(0, "k"));
    EXPECT_TRUE(store->commit({.jobs = {ended}, .retired = {id}, .usage = {{.attempt = job.key()}}}));
    EXPECT_TRUE(store->scan({.filter = {.jobs = {{id}, {id, IndexSet(1)}}}}, reader) &&
                store->scan({.from = end}, reader));
    EXPECT_TRUE(store->scan_back({.jobs = {{id}}}, JobId{1U << 30}, reader) && store->usage(job.key()));
    EXPECT_TRUE(store->erase_history(TimePoint::max(), [] { return false; }));
    return rows_read() - before;
  };
  rows_read_by_a_jobs_life(JobId{1});
  ASSERT_TRUE(admin_.run_script(R"(
      INSERT INTO jobs SELECT i, 0, 1, nullif(i % 2, 0) * i, 0, 0, i, '' FROM generate_series(10, 5000) i;
      INSERT INTO runs SELECT id, 0, 1, 0, end_time, '' FROM jobs WHERE array_id IS NULL;
      INSERT INTO steps SELECT id, 0, -1, 0, '' FROM jobs;
      INSERT INTO usage SELECT id, 0, '' FROM jobs;
      INSERT INTO audit SELECT id, 0, '' FROM jobs;
      INSERT INTO submissions SELECT id, '' FROM jobs;
      INSERT INTO environments SELECT id, '' FROM jobs;
      INSERT INTO environment_uses SELECT id, 1 FROM jobs;
      INSERT INTO submission_keys SELECT 0, int8send(id), id, '' FROM jobs;
      INSERT INTO retired_submissions SELECT end_time, id FROM jobs;)"));
  ASSERT_TRUE(admin_.run("SELECT pg_stat_force_next_flush()"));  // Or its reads would be counted at some later time.
  EXPECT_LT(rows_read_by_a_jobs_life(JobId{6000}), 200);
  ASSERT_TRUE(server_.session().run("ANALYZE"));
  EXPECT_LT(rows_read_by_a_jobs_life(JobId{6001}), 200);
}

}  // namespace
}  // namespace muster::store
