#include "cli/control/update.h"

#include <gmock/gmock.h>

#include "cli/common/words.h"

namespace muster::cli {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;
using testing::HasSubstr;

template <class Request>
Request update(std::string_view line) {
  return std::get<Request>(parse_update(*split_words(line)).value());
}

std::string refusal(std::string_view line) {
  const Result<Update> request = parse_update(*split_words(line));
  return request ? "accepted" : request.error().cause;
}

TEST(Update, AJobsIdMayStandAnywhereAndTheOtherKeysPassThrough) {
  const auto request = update<ChangeJobs>("JobName=new job=3,4_1 TimeLimit+=5 Partition=debug Dependency=");
  ASSERT_EQ(request.filter.jobs.size(), 2U);
  EXPECT_EQ(format_job_ref(request.filter.jobs[1]), "4_1");
  EXPECT_THAT(std::get<EditJob>(request.action).edits,
              ElementsAre(FieldsAre("JobName", "new"), FieldsAre("TimeLimit", "+5"), FieldsAre("Partition", "debug"),
                          FieldsAre("Dependency", "")));
}

TEST(Update, WithoutAnIdTheNameChoosesTheJobs) {
  const auto request = update<ChangeJobs>("JobName=fit UserId=0 Nice=1");
  EXPECT_THAT(request.filter.names, ElementsAre("fit"));
  EXPECT_THAT(request.filter.users, ElementsAre(0U));
}

TEST(Update, NodesAndPartitionsTakeStates) {
  EXPECT_THAT(update<SetHostService>("node n[1-2] state=drain reason='a b'"),
              FieldsAre("n[1-2]", Service::kDrain, "a b"));
  EXPECT_EQ(update<SetHostService>("NodeName=n1 Reason=x").service, std::nullopt);
  EXPECT_THAT(update<SetPartitionState>("Partition=debug State=DOWN"), FieldsAre("debug", PartitionState::kDown));
}

TEST(Update, MistakesAreNamed) {
  EXPECT_EQ(refusal("JobId=3"), "No changes specified");
  EXPECT_THAT(refusal("NodeName=n1 Weight=3"), HasSubstr("not supported: 'Weight'"));
  EXPECT_THAT(refusal("NodeName=n1 State=asleep"), HasSubstr("'asleep'"));
  EXPECT_THAT(refusal("NodeName=n1 Reason=bad fan"), HasSubstr("'fan'"));
}

// An empty filter would reach every job.
TEST(JobSelection, AnUnsetShellVariableSelectsNothing) {
  for (const char* word : {"", ",", "JobId="})
    EXPECT_FALSE(parse_job_selection(std::vector<std::string>{word})) << word;
  EXPECT_THAT(refusal("JobId= Comment=x"), HasSubstr("Invalid job id"));
}

}  // namespace
}  // namespace muster::cli
