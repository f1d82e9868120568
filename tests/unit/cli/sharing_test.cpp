#include <gmock/gmock.h>

#include "cli/sharing/csv.h"
#include "cli/sharing/sacctmgr_advice.h"
#include "cli/sharing/usage_tally.h"

namespace muster::cli {
namespace {

using std::chrono::hours;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

TimePoint at(int hour) { return TimePoint(hours{hour}); }

Job ran(std::uint64_t id, int from, std::optional<int> until, Milli gpus = kWhole) {
  return {.id = JobId{id},
          .uid = 1001,
          .spec = std::make_shared<JobSpec>(JobSpec{.account = "vision"}),
          .start_time = at(from),
          .end_time = until ? std::optional(at(*until)) : std::nullopt,
          .allocation = {{.cpus = whole(2), .devices = {{.kind = "gpu", .type = "A100", .amount = gpus}}}}};
}

// From hour 10 to hour 20, as seen at hour 18.
UsageSum sum_of(std::initializer_list<Job> attempts) {
  UsageTally tally({.from = at(10), .until = at(20)}, TallyBy::kBoth, at(18));
  for (const Job& job : attempts) tally.add(job);
  return tally.total();
}

TEST(UsageTally, ClipsJobsToThePeriodAndToNow) {
  EXPECT_DOUBLE_EQ(sum_of({ran(1, 7, 12)}).hours_of(kGpu), 2);
  EXPECT_DOUBLE_EQ(sum_of({ran(1, 7, 12)}).cpu_hours, 4);
  EXPECT_DOUBLE_EQ(sum_of({ran(1, 15, std::nullopt)}).hours_of(kGpu), 3);
  EXPECT_EQ(sum_of({ran(1, 5, 10), Job{}}).jobs, 0);
}

TEST(UsageTally, CountsEveryAttemptButTheJobOnce) {
  const UsageSum sum = sum_of({ran(1, 10, 11), ran(1, 12, 14), ran(2, 12, 16, {250})});
  EXPECT_EQ(sum.jobs, 2);
  EXPECT_DOUBLE_EQ((sum.device_hours.at({"gpu", "a100"})), 4);
}

TEST(UsageTally, LeavesOutSuspensions) {
  Job job = ran(1, 10, std::nullopt);
  job.suspended_for = hours{1};
  job.suspended_since = at(14);
  EXPECT_DOUBLE_EQ(sum_of({job}).hours_of(kGpu), 3);
}

TEST(UsageTally, SharesOfAPeriodAddUp) {
  Job job = ran(1, 8, 16);
  job.suspended_for = hours{4};
  UsageTally before({.from = at(0), .until = at(10)}, TallyBy::kUser, at(18));
  before.add(job);
  EXPECT_DOUBLE_EQ(before.total().hours_of(kGpu) + sum_of({job}).hours_of(kGpu), 4);
}

std::string csv(const Cells& row) { return format_csv({&row, 1}); }

TEST(Csv, TextStaysText) {
  EXPECT_EQ(csv({"", "a-b", "1.5"}), ",a-b,1.5\r\n");
  EXPECT_EQ(csv({"a,b", "\"c\"", "d\ne"}), "\"a,b\",\"\"\"c\"\"\",d\\ne\r\n");
  EXPECT_EQ(csv({"=1+1", "@x", " -2", "a;+3", "\t=4"}), "'=1+1,'@x,\" '-2\",\"a;'+3\",\\t=4\r\n");
  EXPECT_EQ(csv({"é"}), "\xef\xbb\xbfé\r\n");
}

std::vector<std::string> advice(Amendment amendment, const std::vector<std::string>& words) {
  return advice_for(amendment, words);
}

TEST(SacctmgrAdvice, SpellsSettingsAsTheFileDoes) {
  EXPECT_THAT(advice(Amendment::kAdd, {"qos", "high", "prio=5", "MaxWall=90", "MaxTRESPerUser=gres/gpu=4,energy=1"}),
              ElementsAre("[[qos]]", R"(name = "high")", "priority = 5", R"(max_time = "01:30:00")",
                          "limits.user.gpus = 4", "# energy=1 has no counterpart"));
  EXPECT_THAT(advice(Amendment::kModify, {"account", "where", "name=a", "set", "GrpJobs=-1", "qos+=high"}),
              ElementsAre("[[accounts]]  # change this entry", R"(name = "a")", "# remove limits.total.jobs",
                          "# add high to qos"));
  EXPECT_THAT(advice(Amendment::kAdd, {}), IsEmpty());
}

}  // namespace
}  // namespace muster::cli
