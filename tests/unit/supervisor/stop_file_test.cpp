#include "supervisor/stop_file.h"

#include <gmock/gmock.h>

namespace muster::supervisor {
namespace {

TEST(StopFile, HoldsNothingThatAShellWouldRun) {
  const StopNews news{.cause = StopCause::kPreempted, .left = Seconds{120}, .detail = "it's $(a) `b` \"c\"\nd"};
  EXPECT_EQ(format_stop_file(news, TimePoint{Milliseconds{1'000'900}}),
            "stop_cause=\"preempted\"\n"
            "stop_detail=\"it's ?(a) ?b? ?c??nd\"\n"
            "stop_seconds=120\n"
            "stop_deadline=1120\n"
            "stop_signal=\"KILL\"\n");
}

TEST(StopFile, IsNotForAJobThatHasFinished) { EXPECT_EQ(format_stop_file({.cause = StopCause::kFinished}, {}), ""); }

}  // namespace
}  // namespace muster::supervisor
