#include "controller/lease_keeper.h"

#include <semaphore>

#include <gmock/gmock.h>

#include "controller/council.h"

namespace muster::controller {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

struct Database {
  std::atomic<store::Epoch> epoch = 0;
  std::atomic<bool> is_held = false;
  std::atomic<bool> is_away = false;
  std::counting_semaphore<> renewals{0};
};

class LeaseInMemory final : public store::Lease {
 public:
  explicit LeaseInMemory(Database& database) : database_(database) {}

  Result<std::optional<store::Epoch>> try_take(const store::LeaseHolder& /*self*/, Milliseconds /*term*/) override {
    MUSTER_TRY(reach());
    if (database_.is_held.exchange(true)) return std::nullopt;
    return ++database_.epoch;
  }

  Result<bool> renew(store::Epoch epoch, const store::LeaseHolder& /*self*/, Milliseconds /*term*/) override {
    MUSTER_TRY(reach());
    database_.renewals.release();
    return epoch == database_.epoch;
  }

  Result<> give_up(store::Epoch epoch) override {
    MUSTER_TRY(reach());
    if (epoch == database_.epoch) database_.is_held = false;
    return {};
  }

  Result<std::optional<store::Tenure>> tenure() override {
    MUSTER_TRY(reach());
    return database_.is_held ? std::optional(store::Tenure{.epoch = database_.epoch}) : std::nullopt;
  }

 private:
  [[nodiscard]] Result<> reach() const {
    return database_.is_away ? fail(Errc::kUnreachable, "the database is away") : Result<>();
  }

  Database& database_;
};

class LeaseKeeping : public ::testing::Test {
 protected:
  LeaseKeeper::Settings settings(bool with_thread = false) {
    LeaseKeeper::Settings made{.open = [this]() -> Result<std::unique_ptr<store::Lease>> {
                                 return std::make_unique<LeaseInMemory>(database_);
                               },
                               .on_finding = [this] { loop_.stop(); }};
    if (!with_thread) made.simulated_clock = [this] { return now_; };
    return made;
  }

  void take_round() { loop_.run(); }

  wire::EventLoop loop_;
  Database database_;
  Milliseconds now_{1000};
};

TEST_F(LeaseKeeping, GoesOnWhileTheLoopIsBusyAndEndsWithTheKeeper) {
  {
    const LeaseKeeper keeper(loop_, settings(true), Milliseconds{0});
    EXPECT_EQ(keeper.finding().held, 1);
    database_.renewals.acquire();
    database_.renewals.acquire();
  }
  EXPECT_FALSE(database_.is_held);
}

TEST_F(LeaseKeeping, RunsOutByItsOwnClockWithoutAWordFromTheDatabase) {
  const LeaseKeeper keeper(loop_, settings(), Milliseconds{0});
  now_ += LeaseKeeper::kTerm - Milliseconds{1};
  EXPECT_TRUE(keeper.holds(1));
  now_ += Milliseconds{1};
  EXPECT_FALSE(keeper.holds(1));
  ++database_.epoch;
  take_round();
  EXPECT_FALSE(keeper.holds(1));
  EXPECT_EQ(keeper.finding().other.value_or(store::Tenure{}).epoch, 2);
}

TEST_F(LeaseKeeping, ResignsOnceTheDatabaseIsBackAndLetsOthersGoFirst) {
  LeaseKeeper keeper(loop_, settings(), Milliseconds{0});
  database_.is_away = true;
  keeper.resign(Seconds{1});
  take_round();
  EXPECT_TRUE(keeper.finding().problem);
  database_.is_away = false;
  take_round();
  EXPECT_FALSE(database_.is_held);
  now_ += Seconds{1};
  take_round();
  EXPECT_TRUE(keeper.holds(2));
}

TEST_F(LeaseKeeping, StopsForALoopThatIsHung) {
  const LeaseKeeper keeper(loop_, settings(), Milliseconds{0});
  now_ += std::chrono::minutes{3};
  take_round();
  EXPECT_FALSE(database_.is_held);
}

TEST_F(LeaseKeeping, LastsThroughLongWorkThatWasAnnouncedAndNoLonger) {
  LeaseKeeper keeper(loop_, settings(), Milliseconds{0});
  keeper.expect_work(std::chrono::minutes{30});
  now_ += std::chrono::minutes{20};
  take_round();
  EXPECT_TRUE(keeper.holds(1));
  now_ += std::chrono::minutes{3};
  take_round();
  EXPECT_FALSE(database_.is_held);
}

TEST(Council, KeepsTheListThroughAChangeOfLeaderAndRefusesANameInUse) {
  wire::EventLoop loop;
  const Seat a{.name = "a", .addresses = {"192.0.2.1"}, .port = 1};
  const Seat b{.name = "b", .addresses = {"192.0.2.2"}, .port = 1};
  Council first(loop, a, {}, [] {});
  first.set_configuration(7);
  first.take_office(10);
  first.hear({.seat = b, .up = true, .configuration = 8});
  EXPECT_THAT(configuration_warnings(first.known(), 7), ElementsAre(HasSubstr("the standby b")));
  EXPECT_TRUE(first.check_vacancy(b));
  EXPECT_FALSE(first.check_vacancy(a));
  EXPECT_FALSE(first.check_vacancy({.name = "b", .addresses = {"192.0.2.3"}, .port = 1}));
  EXPECT_FALSE(first.check_vacancy({.name = "c", .addresses = {"not an address"}, .port = 1}));

  Council second(loop, b, first.known(), [] {});
  second.take_office(11);
  second.learn(first.known());
  EXPECT_EQ(second.known().leader, "b");
  EXPECT_THAT(second.known().controllers,
              ElementsAre(ControllerEntry{.seat = a, .configuration = 7}, ControllerEntry{.seat = b, .up = true}));
}

}  // namespace
}  // namespace muster::controller
