#include "controller/ledger.h"

#include <gmock/gmock.h>

#include "cluster/job_actions.h"
#include "cluster/submit.h"
#include "controller/history.h"
#include "controller/job_search.h"
#include "scheduler/shortlist.h"
#include "store/sqlite.h"
#include "support/sample_cluster.h"
#include "support/scratch_folder.h"

namespace muster::controller {
namespace {

using ::testing::ElementsAre;
using ::testing::Field;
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

TEST_F(LargeLedgerTest, AJobThatWaitsOnlyInTheLaggingHistoryIsListedWithNoReason) {
  const cluster::Caller owner{.uid = 1001};
  const Payload payload{.script = "#!/bin/sh"};
  for (const auto& [array, host] : {std::pair("", "n1"), {"0-3", "n2"}, {"", ""}}) {
    Submit request{.spec = {.work_dir = "/"}, .payload = payload, .array = array};
    request.spec.resources.edit().required_hosts = host;
    ASSERT_TRUE(cluster::submit(ledger_.core(), owner, std::move(request)));
  }
  ledger_.begin_commit();
  ASSERT_TRUE(ledger_.end_commit());
  ASSERT_THAT(ledger_.store().load()->jobs, SizeIs(3));
  ASSERT_TRUE(
      change_jobs(ledger_.core(), owner, {.filter = {.jobs = {{JobId{1}}, {JobId{2}}}}, .action = CancelJob{}}));

  store::Store& view = ledger_.history().view();
  const auto has_no_reason = Field(&JobView::reason, Reason::kNone);
  const auto has_its_reason = Field(&JobView::reason, Reason::kHostsUnavailable);
  EXPECT_THAT(list_history(ledger_.core(), view, owner, {})->jobs,
              ElementsAre(has_no_reason, has_no_reason, has_its_reason));
  EXPECT_THAT(search_jobs(ledger_.core(), view, {.most = 9})->jobs,
              ElementsAre(has_its_reason, has_no_reason, has_no_reason));
}

}  // namespace
}  // namespace muster::controller
