#include "porter/throttle.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

namespace muster::porter {
namespace {

constexpr Throttle::Time kStart{std::chrono::hours{1}};

// How many of 600 tries get through, all at one moment.
int tries_allowed(Throttle& throttle, auto attempt, Throttle::Time now = kStart) {
  int allowed = 0;
  for (int number = 0; number < 600; ++number) allowed += throttle.charge(attempt(number), now) ? 1 : 0;
  return allowed;
}

LoginTry alice_at_home(int /*number*/) { return {.user = "alice", .address = "192.0.2.1"}; }
std::string numbered_address(int number) { return fmt::format("10.0.{}.{}", number / 256, number % 256); }

TEST(Throttle, AllowsFivePasswordsAndThenOneAMinute) {
  Throttle throttle;
  EXPECT_EQ(tries_allowed(throttle, alice_at_home), 5);
  EXPECT_EQ(throttle.charge(alice_at_home(0), kStart + Seconds{15}).error().remedy, "try again in 45 seconds");
  EXPECT_EQ(tries_allowed(throttle, alice_at_home, kStart + Seconds{60}), 1);
  EXPECT_EQ(tries_allowed(throttle, alice_at_home, kStart + std::chrono::days{1}), 5);
}

TEST(Throttle, OneAddressCannotLockAUserOut) {
  Throttle throttle;
  for (Seconds passed{0}; passed < std::chrono::hours{1}; ++passed)
    (void)throttle.charge(alice_at_home(0), kStart + passed);
  EXPECT_TRUE(throttle.charge({.user = "alice", .address = "192.0.2.2"}, kStart + std::chrono::hours{1}));
}

TEST(Throttle, LimitsAUserAnAddressAndTheHost) {
  Throttle by_user;
  EXPECT_EQ(tries_allowed(by_user, [](int n) { return LoginTry{"alice", numbered_address(n)}; }), 20);
  Throttle by_address;
  EXPECT_EQ(tries_allowed(by_address, [](int n) { return LoginTry{std::to_string(n), "192.0.2.1"}; }), 50);
  Throttle by_host;
  EXPECT_EQ(tries_allowed(by_host, [](int n) { return LoginTry{std::to_string(n), numbered_address(n)}; }), 500);
  EXPECT_TRUE(by_host.charge({.address = "192.0.2.1"}, kStart)) << "links and single sign-on still work";
}

TEST(Throttle, TakesAnIpv6NetworkForOneAddress) {
  Throttle throttle;
  EXPECT_EQ(tries_allowed(throttle, [](int n) { return LoginTry{"alice", fmt::format("2001:db8::{}", n)}; }), 5);
  EXPECT_EQ(tries_allowed(throttle, [](int n) { return LoginTry{"bob", "::ffff:" + numbered_address(n)}; }), 20);
}

TEST(Throttle, SuccessesDoNotCountAndDoNotForgiveFailures) {
  Throttle throttle;
  ASSERT_TRUE(throttle.charge(alice_at_home(0), kStart));
  for (int login = 0; login < 100; ++login) {
    ASSERT_TRUE(throttle.charge(alice_at_home(0), kStart));
    throttle.refund(alice_at_home(0));
  }
  EXPECT_EQ(tries_allowed(throttle, alice_at_home), 4);
}

TEST(Throttle, ForgetsWhatHasBeenPaidOff) {
  Throttle throttle;
  (void)tries_allowed(throttle, [](int n) { return LoginTry{std::to_string(n), numbered_address(n)}; });
  ASSERT_TRUE(throttle.charge(alice_at_home(0), kStart + std::chrono::hours{1}));
  EXPECT_EQ(throttle.remembered(), 4);
}

}  // namespace
}  // namespace muster::porter
