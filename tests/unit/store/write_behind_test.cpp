#include "store/write_behind.h"

#include <filesystem>
#include <thread>

#include "base/files.h"
#include "base/text.h"
#include "store/archive.h"
#include "store/log_buffer.h"
#include "store/schema.h"
#include "store/store.h"
#include "store/whereabouts.h"
#include "support/sample_cluster.h"
#include "support/scratch_folder.h"

namespace muster::store {
namespace {

using test::refusal;
using ::testing::AllOf;
using ::testing::HasSubstr;

// Nothing reaches the store until something needs it to.
constexpr WriteBehind::Limits kLazy{.gathering = Seconds{600}, .least_free_bytes = 0};

class WriteBehindTest : public ::testing::Test {
 protected:
  static std::unique_ptr<WriteBehind> open(const std::string& path, WriteBehind::Limits limits = kLazy) {
    Sqlite file = Sqlite::open(path).value();
    EXPECT_TRUE(migrate(file, migrations()));
    EXPECT_TRUE(file.run_script("CREATE TABLE IF NOT EXISTS t (a, b, c)"));
    auto database = std::make_unique<WriteBehind>(std::move(file), limits);
    database->allow_lag();
    return database;
  }

  static Result<> add(Database& database, std::string_view text) {
    return database.transaction([&] { return database.run("INSERT INTO t VALUES (?, ?, ?)", {text, nullptr, -5}); });
  }

  static std::string rows_in(Database& database) {
    std::string all;
    EXPECT_TRUE(database.run("SELECT a FROM t WHERE b IS NULL AND c = -5", {}, [&](const Row& row) -> Result<bool> {
      all += row.bytes(0);
      return true;
    }));
    return all;
  }

  std::string stored_rows() const {
    Sqlite file = Sqlite::open(path_).value();
    return rows_in(file);
  }

  // Leaves the files in crashed_ as a crash would.
  std::string crash(std::string_view name_prefix = "muster.db") const {
    for (const auto& file : std::filesystem::directory_iterator(folder_.path())) {
      const std::string name = file.path().filename();
      if (name.starts_with(name_prefix) && !name.ends_with("-shm")) std::filesystem::copy(file, crashed_ / name);
    }
    return crashed_ / "muster.db";
  }

  test::ScratchFolder folder_;
  test::ScratchFolder crashed_;
  std::string path_ = folder_ / "muster.db";
};

TEST_F(WriteBehindTest, ACrashLosesNothingAndRepeatsNothing) {
  const auto database = open(path_);
  ASSERT_TRUE(add(*database, "a"));
  EXPECT_EQ(rows_in(*database), "a");
  ASSERT_TRUE(add(*database, std::string_view("b\0", 2)));
  ASSERT_TRUE(add(*database, ""));
  ASSERT_TRUE(add(*database, "c"));
  EXPECT_EQ(stored_rows(), "a");
  const std::string left = crash();
  for (int start = 0; start < 2; ++start) EXPECT_EQ(rows_in(*open(left)), std::string_view("ab\0c", 4));
  EXPECT_FALSE(path_exists(left + "-recent"));
}

TEST_F(WriteBehindTest, AReadWaitsForATransactionThatIsBeingFlushed) {
  const auto database = open(path_);
  ASSERT_TRUE(database->start_transaction([&] { return database->run("INSERT INTO t VALUES ('a', NULL, -5)"); }));
  EXPECT_EQ(rows_in(*database), "a");
  EXPECT_FALSE(database->is_flushing());
  EXPECT_TRUE(database->finish_transaction());
}

// With a small cache, SQLite writes pages before the commit, and then reads and rewrites the log during it.
TEST_F(WriteBehindTest, ALargeBatchIsWholeInTheLogWhateverTheCache) {
  const auto database = open(path_);
  std::string expected;
  for (const char* pages : {"5000", "10"}) {
    ASSERT_TRUE(database->run_script(std::string("PRAGMA wal_autocheckpoint = 0; PRAGMA cache_size = ") + pages));
    for (char letter = 'a'; letter <= 'z'; ++letter) {
      const std::string row(LogBuffer::kBytesBetweenFlushes / 20, letter);
      ASSERT_TRUE(add(*database, row));
      expected += row;
    }
    ASSERT_TRUE(database->transaction([&] { return database->run("UPDATE t SET a = upper(a)"); }));
    ASSERT_EQ(rows_in(*database).size(), expected.size());
  }
  Sqlite left = Sqlite::open(crash()).value();
  EXPECT_TRUE(rows_in(left) == to_upper(expected));
}

TEST_F(WriteBehindTest, AnEntryThatIsInBothFilesIsNotReplayed) {
  const auto database = open(path_);
  ASSERT_TRUE(add(*database, "a"));
  EXPECT_EQ(rows_in(*database), "a");
  ASSERT_EQ(read_journal(path_).value().size(), 1);
  EXPECT_EQ(rows_in(*open(crash())), "a");
}

TEST_F(WriteBehindTest, TheStoreCatchesUpByItselfAndTheJournalStaysShort) {
  auto database = open(path_, {.gathering = Milliseconds{0}, .waiting_bytes = 200, .least_free_bytes = 0});
  for (int count = 0; count < 100; ++count) ASSERT_TRUE(add(*database, "x"));
  while (stored_rows().size() < 100) std::this_thread::yield();
  EXPECT_LE(read_journal(path_).value().size(), 6);
  ASSERT_TRUE(add(*database, "y"));
  database.reset();
  EXPECT_EQ(stored_rows(), std::string(100, 'x') + "y");
  EXPECT_FALSE(path_exists(path_ + "-recent"));
}

TEST_F(WriteBehindTest, ALaggingViewDoesNotWait) {
  const auto database = open(path_);
  const auto view = database->lagging_view();
  ASSERT_TRUE(add(*database, "a"));
  EXPECT_EQ(rows_in(*view), "");
  EXPECT_EQ(rows_in(*database), "a");
  EXPECT_EQ(rows_in(*view), "a");
}

TEST_F(WriteBehindTest, ATransactionThatReadsOrIsLargeGoesStraightToTheStoreInItsTurn) {
  const auto database = open(path_, {.gathering = kLazy.gathering, .waiting_bytes = 1000, .least_free_bytes = 0});
  const auto insert = [&](std::string_view text) {
    return database->run("INSERT INTO t VALUES (?, NULL, -5)", {text});
  };
  ASSERT_TRUE(add(*database, "a"));
  const auto reading = [&]() -> Result<> {
    MUSTER_TRY(insert("b"));
    MUSTER_ASSIGN(const std::int64_t count, database->integer("SELECT count(*) FROM t"));
    return insert(std::to_string(count));
  };
  ASSERT_TRUE(database->transaction(reading));
  EXPECT_EQ(stored_rows(), "ab2");
  ASSERT_TRUE(add(*database, "c"));
  const auto large = [&]() -> Result<> {
    for (int count = 0; count < 500; ++count) MUSTER_TRY(insert("d"));
    return {};
  };
  ASSERT_TRUE(database->transaction(large));
  EXPECT_EQ(stored_rows(), "ab2c" + std::string(500, 'd'));
}

TEST_F(WriteBehindTest, ATransactionThatFailsLeavesNothing) {
  const auto database = open(path_);
  const auto failing = [&]() -> Result<> {
    MUSTER_TRY(database->run("INSERT INTO t VALUES ('a', NULL, -5)"));
    return fail(Errc::kBadValue, "no");
  };
  EXPECT_FALSE(database->transaction(failing));
  EXPECT_EQ(rows_in(*database), "");
}

TEST_F(WriteBehindTest, NothingIsPutOffOnADiskThatIsNearlyFull) {
  const auto database = open(path_, {.gathering = kLazy.gathering, .least_free_bytes = UINT64_MAX});
  ASSERT_TRUE(add(*database, "a"));
  EXPECT_EQ(stored_rows(), "a");
}

TEST_F(WriteBehindTest, WhileTheStoreRefusesAnEntryCommitsFailAndItIsKept) {
  const auto database = open(path_);
  ASSERT_TRUE(database->run_script("CREATE TRIGGER broken BEFORE INSERT ON t BEGIN SELECT RAISE(ABORT, 'worn'); END"));
  ASSERT_TRUE(add(*database, "a"));
  EXPECT_THAT(refusal(database->integer("SELECT count(*) FROM t")), HasSubstr("worn"));
  EXPECT_THAT(refusal(add(*database, "b")), HasSubstr("worn"));
  ASSERT_TRUE(Sqlite::open(path_)->run_script("DROP TRIGGER broken"));
  ASSERT_TRUE(add(*database, "c"));
  ASSERT_TRUE(add(*database, "d"));
  EXPECT_EQ(rows_in(*open(crash())), "acd");
}

TEST_F(WriteBehindTest, AnotherStoresJournalIsNotReplayed) {
  ASSERT_TRUE(add(*open(crashed_ / "muster.db"), "own"));
  const auto database = open(path_);
  ASSERT_TRUE(add(*database, "foreign"));
  EXPECT_EQ(rows_in(*open(crash("muster.db-recent"))), "own");
}

TEST_F(WriteBehindTest, ADamagedJournalIsNamedAndWithoutItNoIdIsUsedTwice) {
  const auto database = open(path_);
  ASSERT_TRUE(database->transaction([&] { return database->run("UPDATE counters SET last_job_id = 42"); }));
  const std::string left = crash();
  std::filesystem::remove(left + "-recent-wal");
  ASSERT_TRUE(replace_file(left + "-recent", std::string(8192, '?'), 0600));
  EXPECT_THAT(refusal(open_sqlite(left)), AllOf(HasSubstr("muster.db-recent"), HasSubstr("move it aside")));
  EXPECT_FALSE(salvage(Whereabouts::of(crashed_.path()).value(), {}).credentials);
  ASSERT_TRUE(std::filesystem::remove(left + "-recent"));
  for (int start = 0; start < 2; ++start)
    EXPECT_EQ(open_sqlite(left).value()->load()->last_job_id, JobId{kIdsOfALostJournal});
}

TEST_F(WriteBehindTest, NoCommitPassesAJournalThatHasFailedUntilThatIsClosed) {
  const auto database = open(path_);
  ASSERT_TRUE(add(*database, "a"));
  constexpr std::string_view kRefusal = " BEGIN SELECT RAISE(ABORT, 'worn'); END";
  ASSERT_TRUE(database->run_script("CREATE TRIGGER broken BEFORE UPDATE ON counters" + std::string(kRefusal)));
  ASSERT_TRUE(Sqlite::open(path_ + "-recent")
                  ->run_script("CREATE TRIGGER broken BEFORE INSERT ON entries" + std::string(kRefusal)));
  EXPECT_THAT(refusal(add(*database, "b")), HasSubstr("worn"));
  const auto straight = [&] { return database->run_script("INSERT INTO t VALUES ('c', NULL, -5)"); };
  EXPECT_THAT(refusal(database->transaction(straight)), HasSubstr("worn"));
  ASSERT_TRUE(database->run_script("DROP TRIGGER broken"));
  ASSERT_TRUE(add(*database, "d"));
  EXPECT_EQ(rows_in(*open(crash())), "ad");
}

TEST_F(WriteBehindTest, ABackupHasWhatIsOnlyInTheJournal) {
  const auto database = open(path_);
  ASSERT_TRUE(add(*database, "a"));
  EXPECT_EQ(rows_in(*database), "a");
  ASSERT_TRUE(add(*database, "b"));
  ASSERT_TRUE(write_archive(Whereabouts::of(folder_.path()).value(), crashed_ / "backup", {}));
  Sqlite backup = Sqlite::open(crashed_ / "backup").value();
  EXPECT_EQ(rows_in(backup), "ab");
  EXPECT_EQ(Journal::is_kept_for(backup), false);
}

TEST_F(WriteBehindTest, ARestoreLearnsOfIdsThatAreOnlyInTheJournal) {
  const auto database = open(path_);
  ASSERT_TRUE(database->transaction([&] { return database->run("UPDATE counters SET last_job_id = 42"); }));
  crash();
  EXPECT_EQ(salvage(Whereabouts::of(crashed_.path()).value(), {}).last_job_id, JobId{42});
}

}  // namespace
}  // namespace muster::store
