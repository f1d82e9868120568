#include "controller/payload_reader.h"

#include <gmock/gmock.h>

#include "support/scratch_folder.h"

namespace muster::controller {
namespace {

class PayloadReaderTest : public ::testing::Test {
 protected:
  void submit(std::uint64_t id, std::string script) {
    ASSERT_TRUE(store_->commit({.payloads = {{JobId{id}, {.script = std::move(script)}}}}));
  }

  // Asks as the agents' links do, and counts the times that it is put off.
  Result<Payload> read(std::uint64_t id) {
    wanted_ = {.id = JobId{id}};
    for (got_ = reader_.read(wanted_); !got_; ++waits_) loop_.run();
    return *got_;
  }

  test::ScratchFolder folder_;
  std::unique_ptr<store::Store> store_ = store::open_sqlite(folder_ / "muster.db").value();
  wire::EventLoop loop_;
  Job wanted_;
  std::optional<Result<Payload>> got_;
  std::optional<Job> behind_;
  std::optional<Result<Payload>> got_behind_;
  int waits_ = 0;
  PayloadReader reader_{loop_, *store_, [this] {
                          got_ = reader_.read(wanted_);
                          if (behind_) got_behind_ = reader_.read(*behind_);
                          loop_.stop();
                        }};
};

TEST_F(PayloadReaderTest, OnlyASecondThreadPutsAReadOff) {
  submit(1, "one");
  EXPECT_EQ(read(1)->script, "one");
  EXPECT_EQ(waits_, 0);
  reader_.use_second_thread();
  EXPECT_EQ(read(1)->script, "one");
  EXPECT_EQ(waits_, 1);
  reader_.patience = Milliseconds{0};
  EXPECT_EQ(read(2).error().code, Errc::kNotFound);
}

TEST_F(PayloadReaderTest, TheLatestAreAtHandAndOthersAreFoundHoweverFarTheStoreLags) {
  store_->allow_lag();
  reader_.use_second_thread();
  submit(1, "one");
  reader_.remember({{JobId{1}, {.script = "one"}}});
  EXPECT_EQ(read(1)->script, "one");
  EXPECT_EQ(waits_, 0);
  reader_.remember({{JobId{2}, {.script = std::string(std::size_t{20} << 20U, '#')}}});
  reader_.patience = Milliseconds{0};
  EXPECT_EQ(read(1)->script, "one");
  EXPECT_EQ(waits_, 1);
}

TEST_F(PayloadReaderTest, OneThatTheStoreLacksIsLookedForAgain) {
  reader_.use_second_thread();
  reader_.patience = Seconds{600};
  wanted_ = {.id = JobId{1}};
  ASSERT_FALSE(reader_.read(wanted_));
  loop_.run();
  EXPECT_FALSE(got_);
  submit(1, "late");
  EXPECT_EQ(read(1)->script, "late");
}

TEST_F(PayloadReaderTest, OneThatIsExpectedComesWithTheOneThatWasPutOff) {
  submit(1, "behind");
  submit(2, "first");
  reader_.use_second_thread();
  reader_.expect(behind_.emplace(Job{.id = JobId{1}}));
  EXPECT_EQ(read(2)->script, "first");
  EXPECT_EQ(got_behind_.value()->script, "behind");
  EXPECT_EQ(waits_, 1);
}

TEST_F(PayloadReaderTest, LargeOnesThatAreOnlyExpectedDoNotCrowdItOut) {
  submit(1, std::string(std::size_t{20} << 20U, '#'));
  submit(2, "first");
  reader_.use_second_thread();
  reader_.expect({.id = JobId{1}});
  EXPECT_EQ(read(2)->script, "first");
  EXPECT_EQ(waits_, 1);
}

TEST_F(PayloadReaderTest, TheTasksOfAnArrayEachGetItFromOneRead) {
  submit(1, "sweep");
  reader_.use_second_thread();
  wanted_ = behind_.emplace(Job{.id = JobId{2}, .array = ArrayTasks{.array_id = JobId{1}}});
  ASSERT_FALSE(reader_.read(wanted_));
  loop_.run();
  EXPECT_EQ(got_.value()->script, "sweep");
  EXPECT_EQ(got_behind_.value()->script, "sweep");
}

}  // namespace
}  // namespace muster::controller
