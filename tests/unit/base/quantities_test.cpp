// Memory, lengths of time and dates.
#include <gtest/gtest.h>
#include <rapidcheck.h>
#include <rapidcheck/gtest.h>

#include "base/limits.h"
#include "base/time.h"
#include "base/units.h"

namespace muster {
namespace {

using namespace std::chrono_literals;

std::int64_t mebibytes(std::string_view text) { return parse_memory(text).value().value; }

TEST(Memory, ReadsUnitsInAnyCaseAndRoundsUp) {
  EXPECT_EQ(mebibytes("500"), 500);
  EXPECT_EQ(mebibytes("1500mb"), 1500);
  EXPECT_EQ(mebibytes("2g"), 2048);
  EXPECT_EQ(mebibytes("1.5GiB"), 1536);
  EXPECT_EQ(mebibytes("1T"), 1024 * 1024);
  EXPECT_EQ(mebibytes("1025K"), 2);
  EXPECT_EQ(mebibytes("0"), 0);
}

TEST(Memory, RefusesWhatIsNoAmount) {
  for (const char* text : {"", "G", "lots", "-1", "1B", "1GG", "1.2.3", "1e3", "."}) {
    ASSERT_FALSE(parse_memory(text)) << text;
    EXPECT_EQ(parse_memory(text).error().code, Errc::kBadValue) << text;
  }
  EXPECT_EQ(parse_memory("99999999999999999999T").error().code, Errc::kTooLarge);
}

TEST(Memory, IsShownInTheLargestUnitThatHoldsItInHalves) {
  EXPECT_EQ(format_memory({0}), "0");
  EXPECT_EQ(format_memory({512}), "512M");
  EXPECT_EQ(format_memory({1500}), "1500M");
  EXPECT_EQ(format_memory({2560}), "2.50G");
  EXPECT_EQ(format_memory({1024 * 1024}), "1T");
  EXPECT_EQ(format_memory({1024 * 1024 + 1}), "1048577M");
}

RC_GTEST_PROP(Memory, ReadsItsOwnText, ()) {
  const std::int64_t amount = *rc::gen::inRange<std::int64_t>(0, 4096) << *rc::gen::inRange(0, 21);
  RC_ASSERT(mebibytes(format_memory({amount})) == amount);
}

TEST(Duration, ReadsSlurmsSixForms) {
  EXPECT_EQ(parse_duration("90").value(), 90min);
  EXPECT_EQ(parse_duration("90:90").value(), 91min + 30s);
  EXPECT_EQ(parse_duration("36:00:01").value(), 36h + 1s);
  EXPECT_EQ(parse_duration("1-2").value(), 26h);
  EXPECT_EQ(parse_duration("1-2:03").value(), 26h + 3min);
  EXPECT_EQ(parse_duration("1-2:03:04").value(), 26h + 3min + 4s);
  for (const char* text : {"-1", "UNLIMITED", "infinite"}) EXPECT_EQ(parse_duration(text).value(), kUnlimited);
}

TEST(Duration, RefusesOtherForms) {
  for (const char* text :
       {"", "soon", "1.5", "1:2:3:4", "1-2:3:4:5", "1-2-3", "1::2", "5m", "36501-0", "99999999999999"}) {
    EXPECT_FALSE(parse_duration(text)) << text;
  }
}

TEST(Duration, ALimitIsInWholeMinutesAndZeroIsNone) {
  EXPECT_EQ(parse_time_limit("0:01").value(), 1min);
  EXPECT_EQ(parse_time_limit("10:00").value(), 10min);
  EXPECT_EQ(parse_time_limit("0").value(), kUnlimited);
}

TEST(Duration, IsShownShortOrPadded) {
  EXPECT_EQ(format_duration(0s), "0:00");
  EXPECT_EQ(format_duration(90min), "1:30:00");
  EXPECT_EQ(format_duration(49h), "2-01:00:00");
  EXPECT_EQ(format_duration(kUnlimited), "UNLIMITED");
  EXPECT_EQ(format_duration(-1s), "INVALID");
  EXPECT_EQ(format_padded_duration(5min), "00:05:00");
}

RC_GTEST_PROP(Duration, ReadsItsOwnText, ()) {
  const Seconds span{*rc::gen::inRange<std::int64_t>(0, *rc::gen::element<std::int64_t>(7200, limits::kDays * 86'400))};
  RC_ASSERT(parse_duration(format_duration(span))->count() == span.count());
  RC_ASSERT(parse_duration(format_padded_duration(span))->count() == span.count());
}

// Local times on both sides, so that the zone does not matter.
std::string read_at_half_past_two(std::string_view text, Tense tense = Tense::kFuture) {
  const TimePoint now = parse_date_time("2026-06-15T14:30:00", {}, tense).value();
  const Result<TimePoint> time = parse_date_time(text, now, tense);
  return time ? format_time(*time) : "refused";
}

TEST(DateTime, ReadsSlurmsForms) {
  for (const char* text :
       {"2027-01-02T03:04", "2027-01-02 03:04:00", "01/02/27-03:04", "010227-3:04am", "1.2.27-03:04"}) {
    EXPECT_EQ(read_at_half_past_two(text), "2027-01-02T03:04:00") << text;
  }
  EXPECT_EQ(read_at_half_past_two("2027-01-02"), "2027-01-02T00:00:00");
  EXPECT_EQ(read_at_half_past_two("4:30PM"), "2026-06-15T16:30:00");
  EXPECT_EQ(read_at_half_past_two("teatime"), "2026-06-15T16:00:00");
  EXPECT_EQ(read_at_half_past_two("tomorrowT10:00"), "2026-06-16T10:00:00");
}

TEST(DateTime, CountsFromNow) {
  EXPECT_EQ(read_at_half_past_two("now"), "2026-06-15T14:30:00");
  EXPECT_EQ(read_at_half_past_two("now+90"), "2026-06-15T14:31:30");
  EXPECT_EQ(read_at_half_past_two("NOW+1hour"), "2026-06-15T15:30:00");
  EXPECT_EQ(read_at_half_past_two("now-2weeks"), "2026-06-01T14:30:00");
}

TEST(DateTime, TheTenseFillsInWhatIsLeftOut) {
  EXPECT_EQ(read_at_half_past_two("noon", Tense::kFuture), "2026-06-16T12:00:00");
  EXPECT_EQ(read_at_half_past_two("noon", Tense::kPast), "2026-06-15T12:00:00");
  EXPECT_EQ(read_at_half_past_two("0101", Tense::kFuture), "2027-01-01T00:00:00");
  EXPECT_EQ(read_at_half_past_two("0101", Tense::kPast), "2026-01-01T00:00:00");
  EXPECT_EQ(read_at_half_past_two("12/24", Tense::kFuture), "2026-12-24T00:00:00");
  EXPECT_EQ(read_at_half_past_two("12/24", Tense::kPast), "2025-12-24T00:00:00");
}

TEST(DateTime, RefusesWhatIsNoTime) {
  for (const char* text : {"", "soon", "24:00", "13pm", "10:60", "2027-02-30", "2027-13-01", "now+", "now+1year",
                           "now+99999999999weeks", "noon midnight", "today tomorrow"}) {
    EXPECT_EQ(read_at_half_past_two(text), "refused") << text;
  }
}

RC_GTEST_PROP(DateTime, ReadsItsOwnText, ()) {
  const std::string text = format_time(TimePoint(Seconds{*rc::gen::inRange<std::int64_t>(86'400, 4'000'000'000)}));
  RC_ASSERT(read_at_half_past_two(text) == text);
}

}  // namespace
}  // namespace muster
