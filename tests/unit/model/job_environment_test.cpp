#include "model/job_environment.h"

#include <gmock/gmock.h>

#include "model/file_pattern.h"

namespace muster {
namespace {

HostShare share(std::string host, std::uint32_t tasks, const std::vector<std::uint32_t>& gpus = {}) {
  HostShare made{.host = std::move(host), .tasks = tasks, .cpus = whole(tasks), .memory = Mebibytes{100} * tasks};
  for (const std::uint32_t index : gpus) made.devices.push_back({.index = index, .kind = "gpu", .amount = kWhole});
  return made;
}

Job job_of(JobSpec spec, Allocation allocation = {share("n1", 1)}) {
  spec.name = "fit";
  spec.work_dir = "/data";
  return {.id = JobId{12}, .spec = std::make_shared<JobSpec>(std::move(spec)), .allocation = std::move(allocation)};
}

Environment holding(const std::vector<std::string>& entries) { return Environment(entries); }

TEST(JobEnvironment, CountsAreCompressedInRuns) {
  EXPECT_EQ(compress_counts(std::vector<std::uint32_t>{2, 2, 1, 2}), "2(x2),1,2");
  EXPECT_EQ(compress_counts({}), "");
}

TEST(JobEnvironment, ValuesMayHoldAnything) {
  EXPECT_THAT(holding({"A=b=c\nd", "EMPTY=", "junk", "=x"}).entries(), testing::ElementsAre("A=b=c\nd", "EMPTY="));
}

TEST(JobEnvironment, AnEnclosingJobLeavesNoTrace) {
  Job outer = job_of({.resources = Resources{.tasks = 2, .cpus_per_task = 3, .memory = {MemoryScope::kPerNode, {64}}},
                      .layout = {Distribution::kPlane, 2},
                      .account = "lab"},
                     {share("n2", 2, {0, 1})});
  outer.attempt = 1;
  outer.array = ArrayTasks{.array_id = JobId{9}, .tasks = IndexSet(4)};
  const Step step{.allocation = outer.allocation};
  Environment nested;
  set_batch_variables(nested, outer, "c");
  set_step_variables(nested, outer, step, "c", 0, false);
  set_task_variables(nested, {.local = 1, .rank = 1}, gpus_of_task(outer, step, {.local = 1}));

  Environment fresh;
  set_batch_variables(fresh, job_of({}), "c");
  set_batch_variables(nested, job_of({}), "c");
  EXPECT_EQ(nested.entries(), fresh.entries());
  EXPECT_FALSE(fresh.get("SLURM_NTASKS"));
}

TEST(JobEnvironment, TheUsersOwnChoiceOfGpusStaysUnlessTheJobHasSome) {
  Environment environment = holding({"CUDA_VISIBLE_DEVICES=7"});
  set_batch_variables(environment, job_of({}), "c");
  EXPECT_EQ(environment.get("CUDA_VISIBLE_DEVICES"), "7");
  set_batch_variables(environment, job_of({}, {share("n1", 1, {3, 1})}), "c");
  EXPECT_EQ(environment.get("CUDA_VISIBLE_DEVICES"), "1,3");
}

TEST(JobEnvironment, TasksSplitTheGpusOnlyWhenAskedPerTask) {
  const Allocation hosts{share("n1", 2, {0, 1, 2, 3})};
  for (const auto& [scope, seen] : {std::pair(DeviceScope::kPerTask, "2,3"), {DeviceScope::kPerNode, "0,1,2,3"}}) {
    const Job job = job_of({.resources = Resources{.devices = {{.scope = scope, .kind = "gpu", .count = 2}}}}, hosts);
    const Step step{.allocation = hosts};
    Environment environment;
    set_step_variables(environment, job, step, "c", 0, false);
    set_task_variables(environment, {.local = 1, .rank = 1}, gpus_of_task(job, step, {.local = 1}));
    EXPECT_EQ(environment.get("CUDA_VISIBLE_DEVICES"), seen);
  }
}

TEST(JobEnvironment, AStepHasItsOwnShapeUnlessTheJobsIsPreserved) {
  const Job job = job_of({.resources = Resources{.tasks = 4}}, {share("n1", 2), share("n2", 2)});
  const Step step{.allocation = {share("n2", 1)}};
  for (const bool preserve : {false, true}) {
    Environment environment;
    set_batch_variables(environment, job, "c");
    set_step_variables(environment, job, step, "c", 0, preserve);
    EXPECT_EQ(environment.get("SLURM_NTASKS"), preserve ? "4" : "1");
    EXPECT_EQ(environment.get("SLURM_STEP_NODELIST"), "n2");
    EXPECT_EQ(environment.get("SLURM_JOB_NODELIST"), "n[1-2]");
  }
}

TEST(FilePattern, ExpandsAsSlurmDoes) {
  const Job job = job_of({});
  EXPECT_EQ(expand_file_pattern("%a_%A_%J_%s_%3t_%3x_%q_%20j_%u_%N_100%%_%", job, {.user = "ann", .host = "n1"}),
            "4294967294_12_12_batch_000_fit_%q_0000000012_ann_n1_100%_%");
  EXPECT_EQ(expand_file_pattern("%j/%5J_%3s_%n_%t", job, {.step = StepId{1}, .node = 2, .task = 7}),
            "12/00012.1_001_2_7");
  EXPECT_EQ(expand_file_pattern("a\\%j_%t", job, {}), "a%j_%t");
}

TEST(FilePattern, OnlyTasksAndHostsMakeManyFiles) {
  for (const char* pattern : {"%t", "o%3n", "%N/log"}) EXPECT_TRUE(names_many_files(pattern)) << pattern;
  for (const char* pattern : {"%j.%s", "%%t", "\\%t", "%"}) EXPECT_FALSE(names_many_files(pattern)) << pattern;
}

TEST(FilePattern, ABatchJobHasDefaultStreams) {
  Job job = job_of({});
  EXPECT_THAT(batch_stream_paths(job, "ann"),
              testing::FieldsAre("/dev/null", "/data/slurm-12.out", "/data/slurm-12.out"));
  job.array = ArrayTasks{.array_id = JobId{9}, .tasks = IndexSet(4)};
  EXPECT_EQ(batch_stream_paths(job, "ann").output, "/data/slurm-9_4.out");
  EXPECT_THAT(batch_stream_paths(job_of({.streams = {.input = "in", .output = "none", .error = "/e/%u"}}), "ann"),
              testing::FieldsAre("/data/in", "/dev/null", "/e/ann"));
}

}  // namespace
}  // namespace muster
