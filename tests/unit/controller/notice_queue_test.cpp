#include "controller/notice_queue.h"

#include <gmock/gmock.h>

namespace muster::controller {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::SizeIs;

class NoticeQueueTest : public ::testing::Test {
 protected:
  // Returns those that were kept.
  std::vector<Notice> offer(Notice notice, std::size_t count = 1) {
    notice.time = now_;
    std::vector<Notice> notices(count, notice);
    dropped_ = queue_.screen(notices, rules_, now_);
    for (const Notice& kept : notices) queue_.add(kept);
    return notices;
  }

  const Notice* try_next(const Receipt& receipt) {
    now_ = std::max(now_, *queue_.next_in("")->next_try);
    return queue_.settle(queue_.next_in("")->serial, receipt, rules_, now_);
  }

  NoticeQueue queue_;
  NoticeRules rules_;
  TimePoint now_{1'800'000'000s};
  std::size_t dropped_ = 0;
};

TEST_F(NoticeQueueTest, PausesDoubleUpToAnHourUntilTheNoticeIsGivenUp) {
  const TimePoint made = offer({.to = "ana"}).front().time;
  std::vector<Milliseconds> pauses;
  while (const auto next = try_next({.problem = "down"})->next_try) pauses.push_back(*next - now_);
  EXPECT_THAT(std::span(pauses).first(3), ElementsAre(15s, 30s, 60s));
  EXPECT_EQ(pauses.back(), 1h);
  EXPECT_GE(now_, made + 24h);
  EXPECT_EQ(queue_.next_in(""), nullptr);

  queue_.revive(now_);
  EXPECT_EQ(try_next({}), nullptr);
  EXPECT_THAT(queue_.revision().erased, ElementsAre(1));
}

TEST_F(NoticeQueueTest, TheServersOwnPauseIsKept) {
  offer({.to = "ana"});
  EXPECT_EQ(try_next({.problem = "429", .pause = 2s})->next_try, now_ + 2s);
}

TEST_F(NoticeQueueTest, ARecipientWhoCannotBeReachedHoldsUpOnlyTheirOwn) {
  offer({.to = "ana"}, 2);
  offer({.to = "bo"});
  try_next({.problem = "down"});
  EXPECT_EQ(queue_.next_in("")->to, "bo");
  try_next({});
  EXPECT_EQ(queue_.next_in("")->serial, 1U);
  offer({.to = "ana", .topic = NoticeTopic::kTrial});
  EXPECT_EQ(queue_.next_in("")->topic, NoticeTopic::kTrial);
}

TEST_F(NoticeQueueTest, EachUserHasAnAllowanceForEachHour) {
  rules_.per_hour = 2;
  const std::vector<Notice> kept = offer({.to = "ana", .uid = 1001}, 10);
  ASSERT_THAT(kept, SizeIs(3));
  EXPECT_THAT(kept.back().subject, HasSubstr("no more notices"));
  EXPECT_THAT(offer({.to = "other@lab.example", .uid = 1001}), SizeIs(0));
  EXPECT_THAT(offer({.to = "ana", .uid = 1002}), SizeIs(1));
  EXPECT_THAT(offer({.to = "ana", .topic = NoticeTopic::kPetition, .uid = 1001}), SizeIs(1));
  now_ += 1h;
  EXPECT_THAT(offer({.to = "ana", .uid = 1001}), SizeIs(1));
}

TEST_F(NoticeQueueTest, AFullLaneLeavesTheOthersOpen) {
  rules_.per_hour = 1'000'000;
  offer({.channel = NoticeChannel::kWebhook, .to = "chat"}, NoticeQueue::kMostInLane + 7);
  EXPECT_EQ(dropped_, 7U);
  EXPECT_THAT(offer({.channel = NoticeChannel::kWebhook, .to = "chat"}), SizeIs(0));
  EXPECT_THAT(offer({.to = "ana"}), SizeIs(1));
}

TEST_F(NoticeQueueTest, ThoseThatWereGivenUpAreForgottenInTime) {
  rules_.per_hour = 1'000'000;
  offer({.to = "ana"}, NoticeQueue::kMostGivenUp + 1);
  while (queue_.next_in("") != nullptr) try_next({.problem = "no such user", .hopeless = true});
  queue_.prune(now_);
  EXPECT_THAT(queue_.all(), SizeIs(NoticeQueue::kMostGivenUp));
  queue_.prune(now_ + NoticeQueue::kGivenUpKept);
  EXPECT_THAT(queue_.all(), SizeIs(0));
}

}  // namespace
}  // namespace muster::controller
