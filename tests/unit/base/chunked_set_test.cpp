#include "base/chunked_set.h"

#include <random>
#include <set>

#include <gmock/gmock.h>

namespace muster {
namespace {

using Small = ChunkedSet<int, 4>;

int value_or_end(const auto& set, auto at) { return at == set.end() ? -1 : *at; }

TEST(ChunkedSet, AgreesWithStdSetAsItGrowsAndShrinks) {
  std::mt19937 random(7);
  Small chunked;
  std::set<int> plain;
  for (int step = 0; step < 6000; ++step) {
    const int value = static_cast<int>(random() % 60);
    if (random() % 100 < (step / 500 % 2 == 0 ? 80U : 2U)) {
      chunked.insert(value);
      plain.insert(value);
    } else {
      chunked.erase(value);
      plain.erase(value);
    }
    ASSERT_TRUE(std::ranges::equal(chunked, plain)) << step;
    ASSERT_EQ(chunked.size(), plain.size());
    ASSERT_EQ(chunked.empty(), plain.empty());
    const int sought = static_cast<int>(random() % 61);
    ASSERT_EQ(value_or_end(chunked, chunked.lower_bound(sought)), value_or_end(plain, plain.lower_bound(sought)));
    ASSERT_EQ(value_or_end(chunked, chunked.upper_bound(sought)), value_or_end(plain, plain.upper_bound(sought)));
  }
}

TEST(ChunkedSet, IsEqualToOneThatGotItsValuesInAnotherOrder) {
  Small rising;
  Small falling;
  for (int value = 0; value < 20; ++value) {
    rising.insert(value);
    falling.insert(19 - value);
  }
  EXPECT_TRUE(rising == falling);
  falling.erase(7);
  EXPECT_FALSE(rising == falling);
}

}  // namespace
}  // namespace muster
