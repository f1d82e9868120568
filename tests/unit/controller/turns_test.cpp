// How the connections of agents and commands keep a turn short.

#include <sys/resource.h>
#include <sys/socket.h>

#include <array>

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "controller/agents.h"
#include "controller/clients.h"
#include "controller/turn_slices.h"
#include "support/scratch_folder.h"
#include "wire/socket.h"

namespace muster::controller {
namespace {

using ::testing::ElementsAre;

constexpr std::chrono::microseconds kOneThing{1};
constexpr std::chrono::microseconds kEverything = Seconds{600};

class TurnTest : public ::testing::Test {
 protected:
  // Gives the controller's end. The other is the last of far_ends_.
  wire::FrameStream connect() {
    std::array<int, 2> ends{};
    EXPECT_EQ(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends.data()), 0);
    far_ends_.emplace_back(Fd(ends[1]));
    return wire::FrameStream(Fd(ends[0]));
  }

  void listen() {
    loop_.post_when_quiet(Seconds{600}, [this] { loop_.stop(); });
    loop_.run();
  }

  // Each thing takes longer than the shortest slice.
  void note(std::string event) {
    events_.push_back(std::move(event));
    const auto end = std::chrono::steady_clock::now() + 2 * kOneThing;
    while (std::chrono::steady_clock::now() < end) continue;
  }

  void report_end(std::uint64_t job) {
    EXPECT_TRUE(far_ends_.back().send(wire::encode(Report(AttemptEnded{.attempt = {JobId{job}}}))));
    listen();
  }

  void call(Uid uid, wire::RequestBody body) {
    clients_.adopt({.uid = uid}, connect());
    EXPECT_TRUE(far_ends_.back().send(wire::encode(wire::Request{.body = std::move(body)})));
    listen();
  }

  void serve(Clients::Kind kind, std::chrono::microseconds slice) {
    clients_.serve(kind, slice, [this](const Call& taken) { note(std::to_string(taken.visitor.uid)); });
  }

  test::ScratchFolder folder_;
  wire::EventLoop loop_;
  std::vector<wire::FrameStream> far_ends_;
  std::vector<std::string> events_;
  std::optional<Result<Payload>> payload_;
  Agents agents_{loop_,
                 {.on_report =
                      [this](const std::string& host, const Report& report) {
                        const auto* ended = std::get_if<AttemptEnded>(&report);
                        note(ended != nullptr ? fmt::format("{} {}", host, ended->attempt.job) : host + " sample");
                      },
                  .load_payload = [this](const Job&) { return payload_; },
                  .expect_payload = [this](const Job& job) { note(fmt::format("expects {}", job.id)); },
                  .on_lost = [this](const std::string& host) { note(host + " lost"); },
                  .may_send = [] { return true; }}};
  Clients clients_{
      loop_,
      wire::listen_at(folder_ / "socket", 0600).value(),
      {.admit = [](const Visitor&) { return Result<>(); }, .on_calls = [] {}, .on_gone = [](ClientId, bool) {}}};
};

TEST_F(TurnTest, ReportsBeyondASliceWaitInOrderAndComeBeforeTheirHostsLoss) {
  agents_.allow_reports(kOneThing);
  agents_.attach("n1", connect());
  for (const int job : {1, 2, 3}) report_end(job);
  far_ends_.clear();
  agents_.attach("n2", connect());
  report_end(4);
  EXPECT_THAT(events_, ElementsAre("n1 1"));
  agents_.allow_reports(kOneThing);
  listen();
  EXPECT_THAT(events_, ElementsAre("n1 1", "n1 2"));
  agents_.allow_reports(kEverything);
  listen();
  EXPECT_THAT(events_, ElementsAre("n1 1", "n1 2", "n2 4", "n1 3", "n1 lost"));
}

TEST_F(TurnTest, AHostWhoseBeatHasComeButIsNotYetReadIsNotTakenForSilent) {
  agents_.attach("n1", connect());
  agents_.attach("n2", connect());
  ASSERT_TRUE(far_ends_.back().send(wire::encode(Report(Heartbeat{}))));
  for (int beat = 0; beat < 10; ++beat) agents_.count_beat();
  EXPECT_THAT(events_, ElementsAre("n1 lost"));
}

TEST_F(TurnTest, AnAttemptThatIsToBeForgottenIsNotToldToStop) {
  agents_.attach("n1", connect());
  agents_.welcome("n1", {.body = Done{}});
  agents_.queue("n1", Stop{.attempt = {JobId{1}}});
  agents_.queue("n1", Forget{{JobId{2}}});
  agents_.queue("n1", Stop{.attempt = {JobId{3}}});
  agents_.queue("n1", Forget{{JobId{3}}});
  agents_.flush();
  wire::FrameStream& agent = far_ends_.back();
  ASSERT_TRUE(agent.receive(Seconds{0}));
  for (const Order& order : {Order(Stop{.attempt = {JobId{1}}}), Order(Forget{{JobId{2}}}), Order(Forget{{JobId{3}}})})
    EXPECT_EQ(agent.receive(Seconds{0}).value(), wire::encode(order));
}

TEST_F(TurnTest, OrdersKeepTheirPlacesBehindALaunchThatWaitsForItsPayload) {
  agents_.attach("n1", connect());
  agents_.welcome("n1", {.body = Done{}});
  Launch launch{.job = {.id = JobId{2}, .spec = std::make_shared<const JobSpec>()}, .payload = Payload{}};
  const Order before = Forget{{JobId{1}}};
  const Order after = Stop{.attempt = {JobId{2}}};
  for (const Order& order : {before, Order(launch), after}) agents_.send("n1", order);
  agents_.resume();
  wire::FrameStream& agent = far_ends_.back();
  ASSERT_TRUE(agent.receive(Seconds{0}));
  EXPECT_EQ(agent.receive(Seconds{0}).value(), wire::encode(before));
  EXPECT_FALSE(agent.receive(Seconds{0}));
  payload_ = *(launch.payload = Payload{.script = "#!/bin/sh"});
  agents_.resume();
  for (const Order& order : {Order(launch), after}) EXPECT_EQ(agent.receive(Seconds{0}).value(), wire::encode(order));
}

TEST_F(TurnTest, ThePayloadsOfAHostsLaunchesAreAskedForTogether) {
  agents_.attach("n1", connect());
  agents_.welcome("n1", {.body = Done{}});
  agents_.queue("n1", Launch{.job = {.id = JobId{1}}, .payload = Payload{}});
  agents_.queue("n1", Launch{.job = {.id = JobId{2}}});
  agents_.queue("n1", Launch{.job = {.id = JobId{3}}, .payload = Payload{}});
  agents_.flush();
  EXPECT_THAT(events_, ElementsAre("expects 1", "expects 3"));
}

TEST_F(TurnTest, OnlyFrequentSamplesArePassedOverAndOnlyWhileOtherReportsWait) {
  const auto sample = [&] {
    EXPECT_TRUE(far_ends_.front().send(wire::encode(Report(Sample{.memory_used = Mebibytes{1}}))));
    listen();
  };
  agents_.crowded_after = Milliseconds{0};
  agents_.attach("n1", connect());
  agents_.attach("n2", connect());
  agents_.allow_reports(kEverything);
  sample();
  sample();
  agents_.allow_reports(std::chrono::microseconds{0});
  report_end(1);
  sample();
  agents_.allow_reports(kEverything);
  EXPECT_THAT(events_, ElementsAre("n1 sample", "n1 sample", "n2 1"));
}

TEST_F(TurnTest, FrequentSamplesArePassedOverOnceACrowdOfHostsWaits) {
  agents_.crowded_after = Seconds{600};
  agents_.attach("n0", connect());
  const auto sample = [&] {
    EXPECT_TRUE(far_ends_.front().send(wire::encode(Report(Sample{.memory_used = Mebibytes{1}}))));
    listen();
  };
  agents_.allow_reports(kEverything);
  sample();
  agents_.allow_reports(std::chrono::microseconds{0});
  for (std::size_t host = 1; host <= Agents::kCrowd; ++host) {
    agents_.attach(fmt::format("n{}", host), connect());
    report_end(1);
  }
  sample();
  agents_.allow_reports(kEverything);
  EXPECT_EQ(std::ranges::count(events_, "n0 sample"), 1);
  EXPECT_EQ(events_.size(), Agents::kCrowd + 1);
}

TEST(TurnSlices, ReportsThatAreBehindGetMoreUpToALimitUnlessHostsAreArriving) {
  TurnSlices slices;
  const TurnSlices usual;
  slices.note_reports(true);
  EXPECT_GT(slices.reports(), usual.reports());
  for (int turn = 0; turn < 100; ++turn) slices.note_reports(true);
  EXPECT_EQ(slices.reports(), Milliseconds{16});
  slices.note_changes(true);
  slices.note_reports(true);
  EXPECT_EQ(slices.reports(), usual.reports());
  EXPECT_GT(slices.changes(), usual.changes());
}

TEST_F(TurnTest, UsersWhomASliceDidNotReachComeFirstAndQueriesApart) {
  call(3, Reload{});
  call(4, Ping{});
  call(2, Reload{});
  serve(Clients::Kind::kChange, kOneThing);
  EXPECT_THAT(events_, ElementsAre("3"));
  call(1, Reload{});
  serve(Clients::Kind::kChange, kEverything);
  EXPECT_THAT(events_, ElementsAre("3", "2", "1"));
  serve(Clients::Kind::kQuery, kEverything);
  EXPECT_THAT(events_, ElementsAre("3", "2", "1", "4"));
}

TEST_F(TurnTest, HostsThatAllCallAtOnceLeaveRootItsOwnConnections) {
  rlimit files{};
  ASSERT_EQ(::getrlimit(RLIMIT_NOFILE, &files), 0);
  const rlimit few{.rlim_cur = 16, .rlim_max = files.rlim_max};
  ASSERT_EQ(::setrlimit(RLIMIT_NOFILE, &few), 0);
  Clients clients(loop_, {}, {.admit = [](const Visitor&) { return Result<>(); }});
  ASSERT_EQ(::setrlimit(RLIMIT_NOFILE, &files), 0);
  clients.allow_for_hosts(10);
  const auto taken_from = [&](Uid uid) {
    int taken = 0;
    for (int i = 0; i < 20; ++i) {
      clients.adopt({.uid = uid}, connect());
      if (!far_ends_.back().receive(Seconds{0})) ++taken;  // Only a refusal comes unasked.
    }
    return taken;
  };
  EXPECT_EQ(taken_from(0), 14);
  EXPECT_EQ(taken_from(::geteuid() + 1), 4);
}

TEST_F(TurnTest, ACrowdOfCallersIsTakenInAtOneLook) {
  constexpr int kCallers = 120;
  const std::string path = folder_.path() + "/crowd";
  int taken = 0;
  const wire::Acceptor acceptor(loop_, wire::listen_at(path, 0600).value(), [&](const Fd&) {
    ++taken;
    loop_.stop();
  });
  for (int i = 0; i < kCallers; ++i) far_ends_.emplace_back(wire::connect_to(path).value());
  loop_.run();
  EXPECT_EQ(taken, kCallers);
}

}  // namespace
}  // namespace muster::controller
