#include "store/sqlite.h"

#include <array>

#include "base/files.h"
#include "store/schema.h"
#include "store/store.h"
#include "support/sample_cluster.h"
#include "support/scratch_folder.h"

namespace muster::store {
namespace {

using test::refusal;
using ::testing::HasSubstr;

class SqliteTest : public ::testing::Test {
 protected:
  std::string bytes() const { return read_file(path_, 1 << 24).value(); }

  test::ScratchFolder folder_;
  std::string path_ = folder_ / "muster.db";
};

TEST_F(SqliteTest, MigratesStepByStepAndKeepsTheLastGoodVersionIfOneFails) {
  constexpr auto kScripts =
      std::to_array<std::string_view>({"CREATE TABLE t (a); INSERT INTO t VALUES (7)",
                                       "ALTER TABLE t ADD COLUMN b DEFAULT 8", "DELETE FROM t; nonsense"});
  Sqlite database = Sqlite::open(path_).value();
  ASSERT_TRUE(migrate(database, std::span(kScripts).first(1)));
  EXPECT_FALSE(migrate(database, kScripts));
  EXPECT_EQ(database.integer("PRAGMA user_version"), 2);
  EXPECT_EQ(database.integer("SELECT a + b FROM t"), 15);
}

TEST_F(SqliteTest, ALargeStoresLogIsLongerButBoundedAndLosesNothing) {
  constexpr std::size_t kPageInLog = 4096 + 24;
  const std::string row(20'000, 'x');
  {
    Sqlite database = Sqlite::open(path_).value();
    database.allow_checkpoints({.large_store = 1, .small_log = 10, .large_log = 50, .longest_log = 200});
    ASSERT_TRUE(database.run_script("PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF; CREATE TABLE t (a)"));
    for (int i = 0; i < 200; ++i)
      ASSERT_TRUE(database.transaction([&] { return database.run("INSERT INTO t VALUES (?)", {row}); }));
    const std::size_t log_pages = read_file(path_ + "-wal", 1 << 24).value().size() / kPageInLog;
    EXPECT_GE(log_pages, 50);
    EXPECT_LE(log_pages, 220);
  }
  EXPECT_FALSE(path_exists(path_ + "-wal"));
  EXPECT_EQ(Sqlite::open(path_)->integer("SELECT count(*) FROM t WHERE a = ?", {row}), 200);
}

TEST_F(SqliteTest, HistoryOfTheFirstFormatCanBeErased) {
  {
    Sqlite first = Sqlite::open(path_).value();
    ASSERT_TRUE(migrate(first, migrations().first(1)));
    ASSERT_TRUE(first.run_script(R"(INSERT INTO live_submissions VALUES (2, '');
                                    INSERT INTO jobs VALUES (1, 0, 1, 1, 1, 0, 100, ''), (2, 0, 1, NULL, NULL, 0, 100, ''),
                                                            (3, 0, 1, 1, 0, 0, 100, ''))"));
  }
  ASSERT_TRUE(open_sqlite(path_).value()->erase_history(TimePoint(Seconds{200}), [] { return true; }));
  EXPECT_EQ(Sqlite::open(path_)->integer("SELECT group_concat(id, '') FROM jobs"), 2);
}

TEST_F(SqliteTest, RefusesANewerStoreUntouchedEvenWithALogToReplay) {
  {
    // The last to close found a log when it opened, and so leaves it, as a crash would.
    auto writer = std::make_unique<Sqlite>(Sqlite::open(path_).value());
    ASSERT_TRUE(writer->run_script("PRAGMA journal_mode = WAL; CREATE TABLE t (a); PRAGMA user_version = 9999"));
    Sqlite last = Sqlite::open(path_).value();
    ASSERT_EQ(last.integer("PRAGMA user_version"), 9999);
    writer.reset();
  }
  const std::string before = bytes();
  EXPECT_THAT(refusal(open_sqlite(path_)), HasSubstr("from a newer release"));
  EXPECT_EQ(bytes(), before);
  EXPECT_TRUE(path_exists(path_ + "-wal"));
}

TEST_F(SqliteTest, RefusesAnotherProgramsDatabase) {
  ASSERT_TRUE(Sqlite::open(path_)->run_script("CREATE TABLE t (a)"));
  const std::string before = bytes();
  EXPECT_THAT(refusal(open_sqlite(path_)), HasSubstr("another program's"));
  EXPECT_EQ(bytes(), before);
}

}  // namespace
}  // namespace muster::store
