#include <gmock/gmock.h>

#include "web/api/times.h"

namespace muster::web::api {
namespace {

TEST(Rfc3339, ReadsEveryZoneAsTheSameMoment) {
  const TimePoint moment{Seconds{1'800'432'000}};
  for (const char* text :
       {"2027-01-20T08:00:00Z", "2027-01-20t08:00:00.999z", "2027-01-20T09:30:00+01:30", "2027-01-19T23:00:00-09:00"}) {
    EXPECT_EQ(parse_rfc3339(text), moment) << text;
  }
}

TEST(Rfc3339, LeavesOtherSpellingsAlone) {
  for (const char* text :
       {"", "2027-01-20", "2027-01-20T08:00:00", "2027-02-30T08:00:00Z", "2027-01-20T08:00:00Z!", "now+3days"}) {
    EXPECT_EQ(parse_rfc3339(text), std::nullopt) << text;
  }
}

}  // namespace
}  // namespace muster::web::api
