#include "store/trickle.h"

#include <algorithm>
#include <utility>

#include <gtest/gtest.h>

#include "store/sqlite.h"
#include "support/scratch_folder.h"

namespace muster::store {
namespace {

// A log of 1,000 pages, and a connection whose writes to the file and flushes of it are watched.
class TrickleTest : public ::testing::Test {
 protected:
  struct Disk {
    const sqlite3_io_methods* real = nullptr;
    int written = 0;
    int unflushed = 0;
    int most_unflushed = 0;
    bool flushes_fail = false;
  };

  static Disk& disk() {
    static Disk only;
    return only;
  }

  void SetUp() override {
    ASSERT_EQ(sqlite3_open(path_.c_str(), &connection_), SQLITE_OK);
    constexpr const char* kFill = R"(
        PRAGMA page_size = 4096; PRAGMA journal_mode = WAL; PRAGMA wal_autocheckpoint = 0; CREATE TABLE t (a);
        WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1000) INSERT INTO t SELECT zeroblob(4000) FROM n)";
    ASSERT_EQ(sqlite3_exec(connection_, kFill, nullptr, nullptr, nullptr), SQLITE_OK);
    sqlite3_file_control(connection_, "main", SQLITE_FCNTL_FILE_POINTER, static_cast<void*>(&file_));
    disk() = {.real = file_->pMethods};
    watched_ = *file_->pMethods;
    watched_.xWrite = [](sqlite3_file* file, const void* page, int size, sqlite3_int64 offset) {
      ++disk().written;
      disk().most_unflushed = std::max(disk().most_unflushed, ++disk().unflushed);
      return disk().real->xWrite(file, page, size, offset);
    };
    watched_.xSync = [](sqlite3_file* file, int flags) {
      disk().unflushed = 0;
      return disk().flushes_fail ? SQLITE_IOERR_FSYNC : disk().real->xSync(file, flags);
    };
    file_->pMethods = &watched_;
  }

  void TearDown() override { sqlite3_close(connection_); }

  int checkpoint(bool urgently) {
    const std::atomic<bool> is_urgent = urgently;
    Trickle trickle(connection_, is_urgent);
    return sqlite3_wal_checkpoint_v2(connection_, nullptr, SQLITE_CHECKPOINT_TRUNCATE, nullptr, nullptr);
  }

  Result<std::int64_t> stored_bytes() { return Sqlite::open(path_)->integer("SELECT sum(length(a)) FROM t"); }

  test::ScratchFolder folder_;
  std::string path_ = folder_ / "muster.db";
  sqlite3* connection_ = nullptr;
  sqlite3_file* file_ = nullptr;
  sqlite3_io_methods watched_{};
};

TEST_F(TrickleTest, FlushesEveryFewPages) {
  ASSERT_EQ(checkpoint(false), SQLITE_OK);
  EXPECT_EQ(disk().most_unflushed, Trickle::kPagesAtOnce);
  EXPECT_EQ(disk().unflushed, 0);
  EXPECT_EQ(file_->pMethods, &watched_);
  EXPECT_EQ(stored_bytes(), 4'000'000);
}

TEST_F(TrickleTest, AnUrgentCopyIsNotHeldBack) {
  ASSERT_EQ(checkpoint(true), SQLITE_OK);
  EXPECT_GE(disk().most_unflushed, 1000);
}

TEST_F(TrickleTest, AfterAFailedFlushEveryPageIsCopiedAgain) {
  disk().flushes_fail = true;
  EXPECT_NE(checkpoint(false), SQLITE_OK);
  EXPECT_EQ(std::exchange(disk().written, 0), Trickle::kPagesAtOnce);

  disk().flushes_fail = false;
  ASSERT_EQ(checkpoint(false), SQLITE_OK);
  EXPECT_GE(disk().written, 1000);
  EXPECT_EQ(stored_bytes(), 4'000'000);
}

}  // namespace
}  // namespace muster::store
