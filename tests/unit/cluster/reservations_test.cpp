#include "cluster/reservations.h"

#include "cluster/views.h"
#include "cluster/world.h"

namespace muster::test {
namespace {

using namespace std::chrono_literals;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::StartsWith;
using enum ReservationVerb;

Reservation course(World& world, Seconds from = 0s, Seconds length = 1h) {
  const TimePoint start = world.core().now() + from;
  return {.name = "course", .hosts = {"n1"}, .start = start, .end = start + length, .open_to = {.users = {"alice"}}};
}

Result<ReservationChanged> ask(World& world, const ChangeReservation& request, const cluster::Caller& by = kAdmin) {
  Result<ReservationChanged> changed = change_reservation(world.core(), by, request);
  world.settle();
  return changed;
}

Submit on(std::string host, Seconds limit) {
  return {.spec = {.resources = Resources{.required_hosts = std::move(host)}, .time_limit = limit}};
}

Submit in_course(Seconds limit = 10min) {
  return {.spec = {.time_limit = limit, .recorded = {{"reservation", "course"}}}};
}

TEST(Reservations, OnlyAdminsChangeThemAndNotThoseOfTheFile) {
  Config config = two_hosts();
  config.policy.reservations = {
      {.name = "window", .end = TimePoint{} + 1h, .repeat = 24h, .maintenance = true, .declared = true}};
  World world(config);
  EXPECT_EQ(ask(world, {kCreate, course(world)}, kAlice).error().code, Errc::kDenied);
  for (const ReservationVerb verb : {kUpdate, kDelete})
    EXPECT_THAT(refusal(ask(world, {verb, {.name = "window"}})), HasSubstr("declared in muster.toml"));
  Reservation same_name = course(world);
  same_name.name = "Window";
  EXPECT_THAT(refusal(ask(world, {kCreate, same_name})), StartsWith("Duplicate reservation name"));
}

TEST(Reservations, WhatMakesNoSenseIsRefusedAndNothingIsKept) {
  World world;
  const auto refusal_of = [&](auto spoil) {
    Reservation reservation = course(world);
    spoil(reservation);
    return refusal(ask(world, {kCreate, reservation}));
  };
  EXPECT_THAT(refusal_of([](Reservation& r) { r.end = r.start; }), HasSubstr("ends before it begins"));
  EXPECT_THAT(refusal_of([](Reservation& r) { r.start -= 1h; }), HasSubstr("start has passed"));
  EXPECT_THAT(refusal_of([](Reservation& r) { r.start = TimePoint::min(); }), HasSubstr("start has passed"));
  EXPECT_THAT(refusal_of([](Reservation& r) { r.end = TimePoint::max(); }), HasSubstr("check the year"));
  EXPECT_THAT(refusal_of([](Reservation& r) { r.repeat = 30min; }), HasSubstr("repeats before it has ended"));
  EXPECT_THAT(refusal_of([](Reservation& r) { r.hosts = {"n3"}; }), HasSubstr("the nodes are n[1-2]"));
  EXPECT_THAT(refusal_of([](Reservation& r) { r.name = "a b"; }), StartsWith("Invalid reservation name"));
  EXPECT_THAT(refusal_of([](Reservation& r) { r.comment = "\x1b[2J"; }), HasSubstr("one line"));
  EXPECT_THAT(refusal_of([](Reservation& r) { r.open_to.accounts = {"vision"}; }), StartsWith("Invalid account"));
  EXPECT_THAT(world.snapshot().reservations, IsEmpty());
}

TEST(Reservations, OnlyMaintenanceMayOverlapAtAnyTimeRound) {
  World world;
  Reservation daily = course(world);
  daily.repeat = 24h;
  ASSERT_TRUE(ask(world, {kCreate, daily}));
  Reservation other = course(world, 72h + 30min);
  other.name.clear();
  EXPECT_THAT(refusal(ask(world, {kCreate, other})), HasSubstr("overlaps with another reservation: course"));
  other.maintenance = true;
  EXPECT_EQ(ask(world, {kCreate, other})->name, "alice_1");
  EXPECT_EQ(ask(world, {kCreate, other})->name, "alice_2");
}

TEST(Reservations, RunningJobsMustBeOutOfTheWayOrBePutUpWith) {
  World world;
  const JobId job = world.submit(on("n1", 2h), kBob);
  EXPECT_THAT(refusal(ask(world, {kCreate, course(world, 1h)})), StartsWith("Requested nodes are busy: job 1 "));
  ASSERT_TRUE(ask(world, {kCreate, course(world, 2h)}));
  EXPECT_THAT(refusal(ask(world, {kUpdate, course(world, 1h)})), HasSubstr("IGNORE_JOBS"));
  EXPECT_THAT(ask(world, {.verb = kUpdate, .reservation = course(world, 1h), .despite_jobs = true})->warnings,
              ElementsAre(StartsWith("job 1 may still be running")));
  EXPECT_THAT(ask(world, {kUpdate, course(world, 1h, 3h)})->warnings, IsEmpty());
  world.pass(90min);
  EXPECT_EQ(world.status(job), "RUNNING");
}

TEST(Reservations, ACountTakesHostsThatAreFreeThenAndKeepsThem) {
  World world;
  const JobId job = world.submit(on("n1", 2h), kBob);
  EXPECT_THAT(refusal(ask(world, {kCreate, course(world), 2})), HasSubstr("1 of the 2 in general"));
  EXPECT_THAT(refusal(ask(world, {kCreate, course(world), 1, "debug"})), HasSubstr("0 of the 1 in debug"));
  ASSERT_TRUE(ask(world, {kCreate, course(world), 1}));
  world.exit_script(job);
  ASSERT_TRUE(ask(world, {kUpdate, course(world), 1}));
  EXPECT_THAT(world.core().reservations().at("course").hosts, ElementsAre("n2"));
}

TEST(Reservations, OthersRunOnlyIfTheyEndInTimeEvenAfterARestart) {
  World world;
  ASSERT_TRUE(ask(world, {kCreate, course(world, 1h)}));
  world.restart_controller();
  world.connect("n1");
  const JobId too_long = world.submit(on("n1", 2h), kBob);
  const JobId brief = world.submit(on("n1", 30min), kBob);
  const JobId inside = world.submit(in_course());
  EXPECT_THAT(world.status(too_long), HasSubstr("May be reserved"));
  EXPECT_EQ(world.status(brief), "RUNNING");
  EXPECT_EQ(world.status(inside), "PENDING Reservation");
  world.exit_script(brief);
  world.pass(1h);
  EXPECT_EQ(world.status(inside), "RUNNING");
  EXPECT_EQ(describe_cluster(world.core()).hosts[0].reservation, "course");
  world.exit_script(inside);
  world.pass(1h);
  EXPECT_EQ(world.status(too_long), "RUNNING");
  EXPECT_THAT(world.snapshot().reservations, IsEmpty());
}

TEST(Reservations, AJobThatCouldNeverRunInItsOwnIsRefused) {
  World probe;
  Config config = two_hosts();
  const Reservation own = course(probe, 0s, 3h);
  config.policy.reservations = {own,
                                {.name = "patching", .start = own.start + 2h, .end = own.end, .maintenance = true}};
  World world(config);
  EXPECT_THAT(refusal(world.try_submit(in_course(150min))), HasSubstr("would run into maintenance"));
  EXPECT_EQ(world.status(world.submit(in_course(2h))), "RUNNING");
}

TEST(Reservations, OneInUseStaysAndThoseWhoWaitForADeletedOneAreNamed) {
  World world;
  ASSERT_TRUE(ask(world, {kCreate, course(world)}));
  Submit whole_host = in_course();
  whole_host.spec.resources.edit().exclusive = true;
  const JobId running = world.submit(whole_host);
  const JobId waiting = world.submit(whole_host);
  ASSERT_TRUE(world.act({waiting}, HoldJob{}, kAlice));
  EXPECT_THAT(refusal(ask(world, {kDelete, {.name = "course"}})), HasSubstr("in use by job 1"));
  EXPECT_THAT(ask(world, {kUpdate, course(world, 0s, 5min)})->warnings, ElementsAre(HasSubstr("run on outside it")));
  world.exit_script(running);
  EXPECT_THAT(ask(world, {kDelete, {.name = "course"}})->warnings, ElementsAre(StartsWith("job 2 named it")));
  ASSERT_TRUE(world.act({waiting}, ReleaseJob{}, kAlice));
  EXPECT_EQ(world.status(waiting), "PENDING ReservationDeleted");
  ASSERT_TRUE(world.act({waiting}, EditJob{{{"ReservationName", ""}}}, kAlice));
  EXPECT_EQ(world.status(waiting), "RUNNING");
}

TEST(Reservations, AWaitingJobDoesNotGetIntoOneThatIsNoLongerForItsOwner) {
  World world;
  ASSERT_TRUE(ask(world, {kCreate, course(world, 1h)}));
  const JobId job = world.submit(in_course());
  ASSERT_TRUE(ask(world, {kDelete, {.name = "course"}}));
  Reservation bobs = course(world);
  bobs.open_to.users = {"bob"};
  EXPECT_THAT(ask(world, {kCreate, bobs})->warnings, ElementsAre(HasSubstr("job 1")));
  EXPECT_THAT(world.status(job), StartsWith("PENDING"));
}

TEST(Reservations, AJobInOneNeverOutlastsIt) {
  World world;
  const Reservation reservation = course(world);
  ASSERT_TRUE(ask(world, {kCreate, reservation}));
  world.pass(400ms);
  const Job& job = world.stored(world.submit(in_course(2h)));
  EXPECT_EQ(job.limit_time(), reservation.end - 600ms);
}

TEST(Reservations, ShortGapsBetweenRoundsAreWarnedOf) {
  World world;
  Reservation daily = course(world);
  daily.repeat = 24h;
  daily.hosts.clear();
  EXPECT_THAT(ask(world, {kCreate, daily})->warnings, ElementsAre(AllOf(HasSubstr("general"), HasSubstr("23:00:00"))));
}

TEST(Reservations, AFileThatClashesWithOneOfScontrolsIsWarnedOf) {
  World world;
  ASSERT_TRUE(ask(world, {kCreate, course(world)}));
  EXPECT_THAT(reservation_warnings(world.core()), IsEmpty());
  Config config = two_hosts();
  config.policy.reservations = {course(world, 30min)};
  config.policy.reservations[0].declared = true;
  world.core().reconfigure(config);
  EXPECT_THAT(reservation_warnings(world.core()), ElementsAre(HasSubstr("in place of")));
  config.policy.reservations[0].name = "demo";
  world.core().reconfigure(config);
  EXPECT_THAT(reservation_warnings(world.core()), ElementsAre(HasSubstr("demo overlaps course")));
}

TEST(HostViews, AnIdleHostThatAWaitingJobHasBookedIsPlanned) {
  World world;
  world.submit(on("n1", 1h));
  world.submit({.spec = {.resources = Resources{.min_nodes = 2, .exclusive = true}}});
  const ClusterView view = describe_cluster(world.core());
  EXPECT_FALSE(view.hosts[0].planned);
  EXPECT_TRUE(view.hosts[1].planned);
}

}  // namespace
}  // namespace muster::test
