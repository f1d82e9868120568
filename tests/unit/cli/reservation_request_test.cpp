#include "cli/control/reservation_request.h"

#include <gmock/gmock.h>

#include "cli/common/words.h"
#include "cli/report/reservation_values.h"

namespace muster::cli {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using enum ReservationVerb;

constexpr TimePoint kNoon{1'800'000'000s};

// Its one reservation has every host, and is in the gap after its second time round.
ClusterView three_hosts() {
  const Reservation nightly{
      .name = "nightly", .start = kNoon - 30h, .end = kNoon - 29h, .repeat = 24h, .open_to = {.users = {"gone"}}};
  return {.hosts = {{.config = {.name = "n1"}}, {.config = {.name = "n2"}}, {.config = {.name = "n3"}}},
          .reservations = {nightly},
          .time = kNoon};
}

Result<ChangeReservation> request_of(ReservationVerb verb, std::string_view line) {
  return parse_reservation_request(verb, *split_words(line), three_hosts());
}

std::string complaint(ReservationVerb verb, std::string_view line) {
  const Result<ChangeReservation> request = request_of(verb, line);
  return request ? "accepted" : describe(request.error());
}

TEST(ReservationRequest, AJobThatNamesOneIsNotOne) {
  EXPECT_TRUE(is_about_reservation(*split_words("Duration=5 res=a")));
  EXPECT_FALSE(is_about_reservation(*split_words("ReservationName=a JobId=3")));
  EXPECT_FALSE(is_about_reservation(*split_words("NodeName=n1 State=RESUME")));
}

TEST(ReservationRequest, KeysMayBeShortAndInAnyCase) {
  const ChangeReservation request =
      request_of(kCreate, "res start=now+1hour dur=90 nodecnt=2 part=debug user=0 flags=maint,ignore_jobs").value();
  EXPECT_EQ(request.reservation.start, kNoon + 1h);
  EXPECT_EQ(request.reservation.end, kNoon + 150min);
  EXPECT_THAT(request.reservation.open_to.users, ElementsAre("root"));
  EXPECT_TRUE(request.reservation.maintenance && request.despite_jobs);
  EXPECT_EQ(std::pair(request.host_count, request.partition), std::pair(2U, std::string("debug")));
}

TEST(ReservationRequest, AnUpdateAddsToAndTakesFromTheNextTimeRound) {
  const Reservation changed =
      request_of(kUpdate, "res=nightly Duration-=15 Nodes-=n2 Users+=root Users-=gone Flags-=DAILY")->reservation;
  EXPECT_EQ(changed.start, kNoon + 18h);
  EXPECT_EQ(changed.end, kNoon + 18h + 45min);
  EXPECT_EQ(changed.repeat, 0s);
  EXPECT_THAT(changed.hosts, ElementsAre("n1", "n3"));
  EXPECT_THAT(changed.open_to.users, ElementsAre("root"));
  EXPECT_THAT(request_of(kUpdate, "res=nightly Comment=x")->reservation.hosts, IsEmpty());
}

TEST(ReservationRequest, NoSlipTurnsIntoEveryHost) {
  for (const char* hosts : {"Nodes=", "Nodes-=n[1-3]", "NodeCnt=0", "NodeCnt=", "Nodes=n1 PartitionName=debug"})
    EXPECT_NE(complaint(kUpdate, std::string("res=nightly ") + hosts), "accepted") << hosts;
  EXPECT_THAT(complaint(kCreate, "res start=now dur=1 flags=maint PartitionName="), HasSubstr("must be specified"));
}

TEST(ReservationRequest, WhatIsNotSupportedIsRefusedByName) {
  const std::string start = "res start=now dur=1 nodes=n1 users=root ";
  EXPECT_THAT(complaint(kCreate, start + "CoreCnt=2"), HasSubstr("'CoreCnt'"));
  EXPECT_THAT(complaint(kCreate, start + "Flags=WEEKDAY"), HasSubstr("'WEEKDAY' is not supported"));
  EXPECT_THAT(complaint(kCreate, start + "Acounts=a"), HasSubstr("did you mean Accounts?"));
  EXPECT_THAT(complaint(kCreate, start + "Nodes=n2"), HasSubstr("given twice"));
  EXPECT_THAT(complaint(kCreate, start + "Accounts=-a"), HasSubstr("all but some"));
  EXPECT_THAT(complaint(kDelete, "reservation"), HasSubstr("must be given"));
}

TEST(ReservationText, ARepeatWithNoFlagIsSpelledOut) {
  const ClusterView cluster = three_hosts();
  Reservation fortnightly = cluster.reservations.front();
  fortnightly.repeat = 14 * 24h;
  EXPECT_THAT(show_reservation(fortnightly, cluster, true), HasSubstr(" Repeat=14-00:00:00"));
}

}  // namespace
}  // namespace muster::cli
