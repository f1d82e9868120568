#include "model/check_round.h"

#include <gmock/gmock.h>

namespace muster {
namespace {

TEST(OutOfStep, IsFromHalfThePauseToAllOfIt) {
  EXPECT_EQ(out_of_step(Seconds{60}, 0), Seconds{60});
  EXPECT_EQ(out_of_step(Seconds{60}, 5000), Seconds{45});
  EXPECT_EQ(out_of_step(Seconds{60}, 9999), Milliseconds{30'003});
  EXPECT_EQ(out_of_step(Seconds{60}, 10'000), Seconds{60});
}

}  // namespace
}  // namespace muster
