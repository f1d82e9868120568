#include "controller/history_view.h"

#include <thread>

#include <gmock/gmock.h>

#include "store/schema.h"
#include "store/sql_store.h"
#include "store/write_behind.h"
#include "support/sample_cluster.h"
#include "support/scratch_folder.h"

namespace muster::controller {
namespace {

using store::Mark;
using ::testing::Contains;
using ::testing::Field;
using ::testing::HasSubstr;
using ::testing::SizeIs;

class HistoryViewTest : public ::testing::Test {
 protected:
  // Nothing reaches the store until something needs it to.
  static std::unique_ptr<store::Store> open_lazy(const std::string& path) {
    store::Sqlite file = store::Sqlite::open(path).value();
    EXPECT_TRUE(migrate(file, store::migrations()));
    const store::WriteBehind::Limits limits{.gathering = Seconds{600}, .least_free_bytes = 0};
    return store::store_in(std::make_unique<store::WriteBehind>(std::move(file), limits));
  }

  static Job job(std::uint64_t id, JobState state = JobState::kPending) {
    return {.id = JobId{id}, .spec = std::make_shared<JobSpec>(), .state = state};
  }

  static Job task(std::uint64_t id, JobState state) {
    Job made = job(id, state);
    made.array = ArrayTasks{.array_id = JobId{10}, .tasks = IndexSet(static_cast<std::uint32_t>(id))};
    return made;
  }

  void SetUp() override {
    ASSERT_TRUE(store_->commit({.payloads = {{JobId{1}, {.script = "old"}}},
                                .jobs = {job(1), task(10, JobState::kCompleted), task(11, JobState::kRunning)}}));
    history_.allow_lag();
  }

  void commit(const Changes& changes) {
    ASSERT_TRUE(store_->commit(changes));
    history_.follow(changes, [](JobId id) { return JobId{id >= JobId{10} ? 10U : 0U}; });
  }

  bool must_wait_for(const std::vector<JobRef>& jobs) {
    std::optional<Mark> mark;
    return history_.with(jobs, mark) == nullptr;
  }

  void await_news() {
    while (!history_.take_news()) std::this_thread::yield();
  }

  [[nodiscard]] bool lags() const { return store_->progress().in_view < store_->progress().committed; }

  test::ScratchFolder folder_;
  std::unique_ptr<store::Store> store_ = open_lazy(folder_ / "muster.db");
  HistoryView history_{*store_};
};

TEST_F(HistoryViewTest, WhatIsNotAboutAChangedJobIsReadWithoutWaiting) {
  commit({.jobs = {job(2)}, .submission_keys = {{.uid = 5, .key = "k", .job = JobId{2}}}});
  EXPECT_FALSE(must_wait_for({{.id = JobId{1}}, {.id = JobId{10}}}));
  EXPECT_THAT(history_.submission_of(JobId{1}).value(), SizeIs(1));
  EXPECT_EQ(history_.payload(JobId{1})->script, "old");
  EXPECT_EQ(history_.find_submission(5, "k").value().value().job, JobId{2});
  EXPECT_FALSE(history_.find_submission(6, "k").value());
  EXPECT_TRUE(lags());
  EXPECT_FALSE(history_.take_news());
}

TEST_F(HistoryViewTest, AChangeToAJobOrItsStepsUsageOrTasksIsWaitedFor) {
  const std::vector<std::pair<JobId, Changes>> cases{{JobId{1}, {.jobs = {job(1)}}},
                                                     {JobId{1}, {.steps = {{.attempt = {.job = JobId{1}}}}}},
                                                     {JobId{1}, {.usage = {{.attempt = {.job = JobId{1}}}}}},
                                                     {JobId{10}, {.steps = {{.attempt = {.job = JobId{11}}}}}},
                                                     {JobId{10}, {.jobs = {task(11, JobState::kCompleted)}}}};
  for (const auto& [id, changes] : cases) {
    commit(changes);
    EXPECT_TRUE(must_wait_for({{.id = JobId{7}}, {.id = id}}));
    await_news();
    EXPECT_FALSE(must_wait_for({{.id = id}}));
  }
}

TEST_F(HistoryViewTest, AReadOfEverythingWaitsOnlyForWhatCameBeforeIt) {
  commit({.jobs = {job(2)}});
  std::optional<Mark> mark;
  ASSERT_EQ(history_.with({}, mark), nullptr);
  await_news();
  commit({.jobs = {job(3)}});
  store::Store* store = history_.with({}, mark);
  ASSERT_NE(store, nullptr);
  EXPECT_THAT(store->submission_of(JobId{2}).value(), SizeIs(1));
  EXPECT_TRUE(lags());
}

TEST_F(HistoryViewTest, AReadThatCannotBePutOffIsNeverStale) {
  commit({.payloads = {{JobId{2}, {.script = "new"}}}});
  EXPECT_EQ(history_.payload(JobId{2})->script, "new");
  commit({.jobs = {job(1, JobState::kCancelled)}});
  EXPECT_EQ(history_.submission_of(JobId{1})->at(0).state, JobState::kCancelled);
  commit({.jobs = {task(11, JobState::kCompleted), task(12, JobState::kCompleted)}});
  EXPECT_THAT(history_.submission_of(JobId{10}).value(), SizeIs(3));
  commit({.jobs = {task(12, JobState::kFailed)}});
  EXPECT_THAT(history_.submission_of(JobId{11}).value(), Contains(Field(&Job::state, JobState::kFailed)));
}

TEST_F(HistoryViewTest, IfTheStoreRefusesItsJournalTheReadSaysWhy) {
  ASSERT_TRUE(store::Sqlite::open(folder_ / "muster.db")
                  ->run_script("CREATE TRIGGER broken BEFORE INSERT ON jobs BEGIN SELECT RAISE(ABORT, 'worn'); END"));
  commit({.jobs = {job(2)}});
  std::optional<Mark> mark;
  ASSERT_EQ(history_.with({}, mark), nullptr);
  await_news();
  store::Store* store = history_.with({}, mark);
  ASSERT_NE(store, nullptr);
  EXPECT_THAT(test::refusal(store->submission_of(JobId{2})), HasSubstr("worn"));
}

TEST_F(HistoryViewTest, HistoryIsErasedWhileTheStoreStillLags) {
  Job ended = job(1, JobState::kCompleted);
  ended.end_time = TimePoint(Seconds{5});
  commit({.jobs = {ended}, .retired = {JobId{1}}});
  commit({.jobs = {job(2)}});
  const auto erase = [&] { return store_->erase_history(TimePoint(Seconds{9}), [] { return true; }).value(); };
  EXPECT_TRUE(erase());
  EXPECT_TRUE(erase());
  EXPECT_TRUE(lags());
  store_->hurry();
  while (erase()) std::this_thread::yield();
  EXPECT_THAT(history_.submission_of(JobId{1}).value(), SizeIs(0));
  EXPECT_THAT(history_.submission_of(JobId{2}).value(), SizeIs(1));
}

}  // namespace
}  // namespace muster::controller
