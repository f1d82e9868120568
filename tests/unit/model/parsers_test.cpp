// Dependencies, job references and generic resources, as users write them.
#include <gmock/gmock.h>
#include <rapidcheck.h>
#include <rapidcheck/gtest.h>

#include "base/limits.h"
#include "model/dependency.h"
#include "model/job_filter.h"
#include "model/resources.h"

namespace muster {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::StartsWith;

std::string respelled(std::string_view text) { return format_dependencies(parse_dependencies(text).value()); }

Verdict verdict_of(bool any, std::initializer_list<Verdict> verdicts) {
  Dependencies dependencies{.any = any};
  for (const Verdict verdict : verdicts) dependencies.conditions.push_back({.verdict = verdict});
  return dependencies.verdict();
}

TEST(DependencyText, ReadsEveryKind) {
  EXPECT_EQ(respelled("afterok:1:2"), "afterok:1(unfulfilled),afterok:2(unfulfilled)");
  EXPECT_EQ(respelled("afternotok:1_3?aftercorr:2"), "afternotok:1_3(unfulfilled)?aftercorr:2(unfulfilled)");
  EXPECT_EQ(respelled("after:1+30,singleton"), "after:1+30(unfulfilled),singleton(unfulfilled)");
  EXPECT_EQ(respelled("7"), "afterany:7(unfulfilled)");
  EXPECT_EQ(respelled("AfterOK:1,2"), "afterok:1(unfulfilled),afterok:2(unfulfilled)");
  EXPECT_THAT(parse_dependencies("")->conditions, IsEmpty());
  EXPECT_THAT(parse_dependencies("0")->conditions, IsEmpty());
}

TEST(DependencyText, RefusesWithSlurmsPhrase) {
  for (const char* text : {"whenever:1", "afterok", "afterok:", "afterok:x", "afterok:1:", "afterok:1+5", "singleton:1",
                           "afterok:1,afterok:2?afterok:3", "afterok:1_x", ","}) {
    const auto dependencies = parse_dependencies(text);
    ASSERT_FALSE(dependencies) << text;
    EXPECT_THAT(dependencies.error().cause, StartsWith("Job dependency problem")) << text;
  }
}

TEST(DependencyText, RefusesMoreJobsThanTheLimit) {
  std::string text = "afterok";
  for (std::size_t i = 0; i < limits::kDependencies; ++i) text += ":1";
  EXPECT_TRUE(parse_dependencies(text));
  const auto over = parse_dependencies(text + ":1");
  ASSERT_FALSE(over);
  EXPECT_EQ(over.error().code, Errc::kTooLarge);
}

TEST(DependencyText, CommasNeedAllAndQuestionMarksAny) {
  using enum Verdict;
  EXPECT_EQ(verdict_of(false, {kFulfilled, kUnfulfilled}), kUnfulfilled);
  EXPECT_EQ(verdict_of(false, {kFailed, kUnfulfilled}), kFailed);
  EXPECT_EQ(verdict_of(false, {kFulfilled, kFulfilled}), kFulfilled);
  EXPECT_EQ(verdict_of(true, {kFailed, kFulfilled}), kFulfilled);
  EXPECT_EQ(verdict_of(true, {kFailed, kUnfulfilled}), kUnfulfilled);
  EXPECT_EQ(verdict_of(true, {kFailed, kFailed}), kFailed);
}

RC_GTEST_PROP(DependencyText, ReadsWhatSqueueShows, (bool any)) {
  Dependencies dependencies{.any = any};
  for (int count = *rc::gen::inRange(1, 6); count > 0; --count) {
    Condition condition{.kind = static_cast<DependencyKind>(*rc::gen::inRange(0, 7)),
                        .job = JobId{*rc::gen::inRange<std::uint64_t>(1, 1'000'000)}};
    if (condition.kind != DependencyKind::kSingleton && *rc::gen::arbitrary<bool>()) {
      condition.task = *rc::gen::inRange<std::uint32_t>(0, 100);
    }
    if (condition.kind == DependencyKind::kAfter) condition.delay = std::chrono::minutes(*rc::gen::inRange(0, 100));
    dependencies.conditions.push_back(condition);
  }
  RC_ASSERT(respelled(format_dependencies(dependencies)) == format_dependencies(dependencies));
}

std::vector<std::string> respelled_refs(std::string_view text) {
  const std::vector<JobRef> refs = parse_job_refs(text).value();
  std::vector<std::string> texts;
  std::ranges::transform(refs, std::back_inserter(texts), format_job_ref);
  return texts;
}

TEST(JobRefText, ReadsJobsTasksAndSteps) {
  EXPECT_THAT(respelled_refs("12,13_4 14_[1-3,7],,15.0,16_2.batch"),
              ElementsAre("12", "13_4", "14_[1-3,7]", "15.0", "16_2.batch"));
  EXPECT_THAT(respelled_refs("12_[4-9%2],13_*"), ElementsAre("12_[4-9]", "13"));
}

TEST(JobRefText, RefusesWithSlurmsPhrase) {
  for (const char* text :
       {"", "0", "-1", "x", "12_", "12_x", "12_[1", "12.", "12.x", "12.0.0", "99999999999999999999"}) {
    const auto ref = parse_job_ref(text);
    ASSERT_FALSE(ref) << text;
    EXPECT_THAT(ref.error().cause, StartsWith("Invalid job id")) << text;
  }
}

TEST(JobRefText, MeansARecordByItsOwnIdOrItsArrays) {
  const Job task{.id = JobId{20}, .array = ArrayTasks{.array_id = JobId{12}, .tasks = IndexSet(3)}};
  for (const char* text : {"20", "12", "12_3", "12_[1-5]"}) EXPECT_TRUE(refers_to(*parse_job_ref(text), task)) << text;
  for (const char* text : {"21", "12_4", "20_3"}) EXPECT_FALSE(refers_to(*parse_job_ref(text), task)) << text;
}

RC_GTEST_PROP(JobRefText, ReadsItsOwnText, (bool with_step)) {
  JobRef ref{.id = JobId{*rc::gen::inRange<std::uint64_t>(1, 1'000'000)},
             .tasks = IndexSet(*rc::gen::container<std::vector<std::uint32_t>>(rc::gen::inRange(0U, 40U)))};
  if (with_step) ref.step = static_cast<StepId>(*rc::gen::element(0U, 7U, std::to_underlying(StepId::kBatch)));
  const JobRef read = parse_job_ref(format_job_ref(ref)).value();
  RC_ASSERT((read.id == ref.id && read.tasks == ref.tasks && read.step == ref.step));
}

DeviceRequest gpus(std::string type, std::uint32_t count, DeviceScope scope = DeviceScope::kPerNode) {
  return {.scope = scope, .kind = "gpu", .type = std::move(type), .count = count};
}

TEST(GresText, TypeAndCountAreOptional) {
  EXPECT_THAT(*parse_gres("gpu,gpu:2,gpu:a100,gres/GPU:A100:3"),
              ElementsAre(gpus("", 1), gpus("", 2), gpus("a100", 1), gpus("A100", 3)));
  EXPECT_THAT(*parse_gres("gpu:2080ti"), ElementsAre(gpus("2080ti", 1)));
  EXPECT_THAT(*parse_gres("gpu:3090:2"), ElementsAre(gpus("3090", 2)));
  EXPECT_THAT(*parse_gres("none"), ElementsAre(gpus("", 0)));
  EXPECT_THAT(*parse_gpus("a100:2,4", DeviceScope::kPerJob),
              ElementsAre(gpus("a100", 2, DeviceScope::kPerJob), gpus("", 4, DeviceScope::kPerJob)));
}

TEST(GresText, RefusesWithSlurmsPhrase) {
  for (const char* text : {":1", "gpu:", "gpu::1", "gpu:-1", "gpu:a100:x", "gpu:a100:1:2", "gpu:99999999999"}) {
    const auto requests = parse_gres(text);
    ASSERT_FALSE(requests) << text;
    EXPECT_THAT(requests.error().cause, StartsWith("Invalid generic resource (gres) specification")) << text;
  }
  EXPECT_FALSE(parse_gpus("", DeviceScope::kPerJob));
}

}  // namespace
}  // namespace muster
