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
    wanted_ = JobId{id};
    for (got_ = reader_.read(wanted_); !got_; ++waits_) loop_.run();
    return *got_;
  }

  test::ScratchFolder folder_;
  std::unique_ptr<store::Store> store_ = store::open_sqlite(folder_ / "muster.db").value();
  wire::EventLoop loop_;
  JobId wanted_{};
  std::optional<Result<Payload>> got_;
  int waits_ = 0;
  PayloadReader reader_{loop_, *store_, [this] {
                          got_ = reader_.read(wanted_);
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
  EXPECT_EQ(read(1)->script, "one");
  EXPECT_EQ(waits_, 1);
}

}  // namespace
}  // namespace muster::controller
