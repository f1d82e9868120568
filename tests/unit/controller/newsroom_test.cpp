#include "controller/newsroom.h"

#include <gmock/gmock.h>

namespace muster::controller {
namespace {

class NewsroomTest : public ::testing::Test {
 protected:
  void change_jobs(std::uint64_t first, std::uint64_t count, JobState state) {
    Changes changes;
    for (std::uint64_t id = first; id < first + count; ++id) changes.jobs.push_back({.id = JobId{id}, .state = state});
    newsroom_.follow(changes);
  }

  Newsroom newsroom_;
  std::uint64_t start_ = newsroom_.since(0)->serial;
};

TEST_F(NewsroomTest, AStrangerHearsThatEverythingMayHaveChanged) {
  EXPECT_TRUE(newsroom_.since(0)->everything);
  EXPECT_TRUE(newsroom_.since(start_ + 7)->everything);
}

TEST_F(NewsroomTest, ACommitOfNothingPublicIsNoNews) {
  newsroom_.follow({.audit = {AuditEntry{}}});
  EXPECT_FALSE(newsroom_.since(start_));
}

TEST_F(NewsroomTest, EachJobIsToldOnceAsItIsNow) {
  change_jobs(1, 1, JobState::kPending);
  change_jobs(1, 1, JobState::kRunning);
  const News news = *newsroom_.since(start_);
  ASSERT_EQ(news.jobs.size(), 1);
  EXPECT_EQ(news.jobs.front().state, JobState::kRunning);
  EXPECT_FALSE(news.everything || news.more_jobs || news.hosts || news.petitions);
  EXPECT_FALSE(newsroom_.since(news.serial));
}

TEST_F(NewsroomTest, OnlyThoseWhoMissedSomeJobsAreToldSo) {
  change_jobs(1, Newsroom::kMostJobs, JobState::kPending);
  const News full = *newsroom_.since(start_);
  EXPECT_FALSE(full.more_jobs);
  change_jobs(1000, 1, JobState::kPending);
  EXPECT_TRUE(newsroom_.since(start_)->more_jobs);
  EXPECT_FALSE(newsroom_.since(full.serial)->more_jobs);
  change_jobs(2000, Newsroom::kMostJobs + 1, JobState::kPending);
  EXPECT_TRUE(newsroom_.since(full.serial + 1)->more_jobs);
  EXPECT_EQ(newsroom_.since(start_)->jobs.size(), Newsroom::kMostJobs);
}

}  // namespace
}  // namespace muster::controller
