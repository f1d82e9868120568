#include "controller/ledger.h"

#include <gmock/gmock.h>

#include "cluster/submit.h"
#include "scheduler/shortlist.h"
#include "store/sqlite.h"
#include "support/sample_cluster.h"
#include "support/scratch_folder.h"

namespace muster::controller {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::SizeIs;

constexpr std::size_t kManyJobs = 40;

class LargeLedgerTest : public ::testing::Test {
 protected:
  static Config large_cluster() {
    Config config = test::two_hosts();
    const HostConfig build = config.hosts.front();
    while (config.hosts.size() < kLargeCluster)
      config.hosts.emplace_back(build).name = "n" + std::to_string(config.hosts.size() + 1);
    return config;
  }

  void submit(std::size_t count, const std::string& variable) {
    const Payload payload{.script = "#!/bin/sh", .inheritance = {.environment = {variable}}};
    for (std::size_t i = 0; i < count; ++i)
      ASSERT_TRUE(cluster::submit(ledger_.core(), {.uid = 1001}, {.spec = {.work_dir = "/"}, .payload = payload}));
  }

  void make_refuse(const std::string& file, const std::string& table) const {
    ASSERT_TRUE(store::Sqlite::open(folder_ / file)
                    ->run_script("CREATE TRIGGER broken BEFORE INSERT ON " + table +
                                 " BEGIN SELECT RAISE(ABORT, 'worn'); END"));
  }

  void begin_overlapped_commit() {
    submit(1, "A=first");
    ledger_.begin_commit();
    ASSERT_TRUE(ledger_.end_commit());
    ASSERT_THAT(ledger_.store().load()->jobs, SizeIs(1));
    submit(kManyJobs, "A=many");
    ledger_.begin_commit();
  }

  test::ScratchFolder folder_;
  Ledger ledger_ =
      Ledger::open(store::open_sqlite(folder_ / "muster.db").value(), folder_.path(), large_cluster()).value();
};

TEST_F(LargeLedgerTest, WhatHappensDuringAFlushCountsTowardsTheNextCommit) {
  begin_overlapped_commit();
  ASSERT_TRUE(ledger_.flush_meanwhile());
  submit(1, "A=late");
  EXPECT_THAT(ledger_.end_commit()->changes.jobs, SizeIs(kManyJobs));
  EXPECT_THAT(ledger_.store().load()->jobs, SizeIs(kManyJobs + 1));
  ledger_.begin_commit();
  EXPECT_FALSE(ledger_.flush_meanwhile());
  EXPECT_THAT(ledger_.end_commit()->changes.jobs, SizeIs(1));
  EXPECT_THAT(ledger_.store().load()->jobs, SizeIs(kManyJobs + 2));
}

TEST_F(LargeLedgerTest, ACommitThatTheJournalRefusesMeanwhileGoesStraightToTheStore) {
  begin_overlapped_commit();
  make_refuse("muster.db-recent", "entries");
  ASSERT_TRUE(ledger_.flush_meanwhile());
  ASSERT_TRUE(ledger_.end_commit());
  EXPECT_THAT(ledger_.store().load()->jobs, SizeIs(kManyJobs + 1));
  EXPECT_THAT(ledger_.store().payload(JobId{kManyJobs})->inheritance.environment.unpack(), ElementsAre("A=many"));
}

TEST_F(LargeLedgerTest, IfThatFailsTooTheRollBackAlsoUndoesWhatHappenedMeanwhile) {
  begin_overlapped_commit();
  make_refuse("muster.db-recent", "entries");
  make_refuse("muster.db", "jobs");
  ASSERT_TRUE(ledger_.flush_meanwhile());
  submit(1, "A=late");
  EXPECT_THAT(test::refusal(ledger_.end_commit()), HasSubstr("worn"));
  ASSERT_TRUE(ledger_.roll_back());
  EXPECT_THAT(ledger_.core().state().jobs(), SizeIs(1));
}

}  // namespace
}  // namespace muster::controller
