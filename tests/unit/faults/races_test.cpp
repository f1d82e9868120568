// Races that random runs meet too seldom, set up step by step around the real controller.

#include <deque>

#include <gmock/gmock.h>

#include "faults/controllers.h"
#include "faults/workload.h"
#include "support/scratch_folder.h"
#include "wire/channel.h"

namespace muster::faults {
namespace {

using ::testing::IsEmpty;

constexpr Milliseconds kMoment{500};
constexpr Seconds kPatience{60};

class Races : public ::testing::Test {
 protected:
  struct Line {
    std::optional<wire::Channel> channel;
    std::vector<std::string> heard;

    template <class Body>
    [[nodiscard]] bool is_answered_with() const {
      return !heard.empty() && std::holds_alternative<Body>(wire::decode_reply(heard.front()).value().body);
    }
  };

  Races() {
    world_.stormy = false;
    world_.run_for(kMoment);
  }

  void TearDown() override {
    lines_.clear();
    controllers_.shut_down();
    world_.drop_handlers();
  }

  static Config one_controller(Dice& dice) {
    Config config = random_cluster(dice).value();
    config.postgresql.clear();
    config.settings.host_lost_wait = kPatience;
    return config;
  }

  Line& connect(Uid uid) {
    Controllers::Seat& seat = controllers_.last_leader();
    Process& caller = uid == 0 ? agent_ : user_;
    Line& line = lines_.emplace_back();
    line.channel.emplace(caller, controllers_.call(seat, uid, {.process = caller}, {.process = seat.process}).value(),
                         wire::Channel::Handlers{.on_message = [&line](auto bytes) { line.heard.emplace_back(bytes); },
                                                 .on_close = [](const Error&) {}});
    world_.run_for(kMoment);
    return line;
  }

  Line& ask(Line& line, wire::RequestBody request) {
    line.heard.clear();
    line.channel->send(wire::encode(wire::Request{.serial = 1, .body = std::move(request)}));
    world_.run_for(kMoment);
    return line;
  }

  // Starts job 1 on n1, and gives its salloc's connection.
  Line& allocate() {
    ask(connect(0), AgentHello{.host = "n1"});
    return ask(connect(kAlice), Submit{.spec = {.kind = JobKind::kInteractive, .work_dir = "/"}});
  }

  [[nodiscard]] const Job& stored() const { return referee_.jobs().at(kJob); }

  static constexpr JobId kJob{1};
  test::ScratchFolder folder_;
  Scenario scenario_{.seed = 1};
  World world_{scenario_};
  Config config_ = one_controller(world_.dice);
  Referee referee_{world_, config_};
  Network network_{world_};
  Database database_{world_, referee_, network_, store::open_sqlite(":memory:").value()};
  Controllers controllers_{world_, referee_, network_, database_, config_, folder_.path()};
  Process agent_{world_, "agent", "n1"};
  Process user_{world_, "user", kLoginMachine};
  std::deque<Line> lines_;
};

TEST_F(Races, AHelloThatALaterOneHasOvertakenIsRefused) {
  Line& earlier = connect(0);
  Line& later = ask(connect(0), AgentHello{.host = "n1", .instance = "second boot"});
  ASSERT_TRUE(later.is_answered_with<Done>());
  later.heard.clear();
  EXPECT_TRUE(ask(earlier, AgentHello{.host = "n1", .instance = "first boot"}).is_answered_with<Error>());
  ask(connect(kAlice), Submit{.spec = {.kind = JobKind::kInteractive, .work_dir = "/"}});
  ASSERT_THAT(later.heard, ::testing::Not(IsEmpty()));
  EXPECT_TRUE(std::holds_alternative<Launch>(wire::decode_order(later.heard.front()).value()));
}

TEST_F(Races, AnAllocationsStatusOutlastsAFailedCommit) {
  Line& salloc = allocate();
  database_.go_away(kMoment);
  EXPECT_THAT(ask(salloc, FinishJob{.job = kJob, .exit = {.code = 7}}).heard, IsEmpty());
  ASSERT_EQ(stored().state, JobState::kRunning);
  world_.run_for(Seconds{2});
  EXPECT_EQ(stored().outcome, JobState::kFailed);
  EXPECT_EQ(stored().exit.code, 7);
}

TEST_F(Races, AnAllocationStaysWithTheLatestConnectionOfItsSalloc) {
  const AwaitJob take_over{.job = kJob, .milestone = Milestone::kStopping, .take_over = true};
  Line& earlier = allocate();
  Line& later = ask(connect(kAlice), take_over);
  ask(earlier, take_over).channel.reset();
  world_.run_for(kMoment);
  EXPECT_EQ(stored().state, JobState::kRunning);
  later.channel.reset();
  world_.run_for(kMoment);
  EXPECT_EQ(stored().outcome, JobState::kCancelled);
}

TEST_F(Races, AControllerThatWakesHearsAnSallocBeforeItGivesUpOnIt) {
  ask(connect(kAlice), Submit{.spec = {.kind = JobKind::kInteractive, .work_dir = "/"}});
  network_.cut_between(kLoginMachine, "c1");
  world_.run_for(kPatience / 2);
  controllers_.last_leader().process.freeze(kPatience);
  world_.run_for(kPatience);
  Line& salloc = ask(connect(kAlice), AwaitJob{.job = kJob, .milestone = Milestone::kStarted, .take_over = true});
  world_.run_for(2 * kPatience);
  EXPECT_EQ(stored().state, JobState::kPending);
  EXPECT_THAT(salloc.heard, IsEmpty());
}

}  // namespace
}  // namespace muster::faults
