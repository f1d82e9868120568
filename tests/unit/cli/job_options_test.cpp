#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <set>

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "base/text.h"
#include "cli/common/words.h"
#include "cli/submit/batch_script.h"
#include "cli/submit/inheritance.h"
#include "cli/submit/request_shape.h"

namespace muster::cli {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using enum Submitter;

// Makes "A=1 B=2" the whole environment for as long as it exists.
class OnlyVariables {
 public:
  explicit OnlyVariables(std::string_view assignments) : entries_(*split_words(assignments)) {
    for (std::string& entry : entries_) pointers_.push_back(entry.data());
    pointers_.push_back(nullptr);
    environ = pointers_.data();
  }
  OnlyVariables(const OnlyVariables&) = delete;
  OnlyVariables& operator=(const OnlyVariables&) = delete;
  ~OnlyVariables() { environ = earlier_; }

 private:
  char** earlier_ = environ;
  std::vector<std::string> entries_;
  std::vector<char*> pointers_;
};

struct Input {
  std::string line;
  std::string variables;
  std::string script;  // Without its #! line.
};

Checked<JobOptions> read(Submitter submitter, const Input& input) {
  const OnlyVariables variables(input.variables);
  OptionReader reader(submitter);
  MUSTER_TRY(reader.add_command_line(*split_words(input.line)));
  MUSTER_ASSIGN(const BatchScript script, parse_batch_script("#!/bin/sh\n" + input.script));
  MUSTER_TRY(reader.add_directives(script.directives));
  reader.add_variables();
  MUSTER_ASSIGN(JobOptions options, reader.options(TimePoint{}));
  MUSTER_TRY(settle_shape(options));
  return options;
}

JobOptions accepted(Submitter submitter, const Input& input) {
  Checked<JobOptions> options = read(submitter, input);
  EXPECT_TRUE(options) << input.line << ": " << options.error().error.cause;
  return options.value_or(JobOptions{});
}

// "255: cause"
std::string refusal(Submitter submitter, const Input& input) {
  const Checked<JobOptions> options = read(submitter, input);
  return options ? "accepted" : fmt::format("{}: {}", options.error().status, options.error().error.cause);
}

// "nodes tasks tasks-per-node"
std::string shape(Submitter submitter, const Input& input) {
  const Resources resources = accepted(submitter, input).resources();
  return fmt::format("{}-{} {} {}", resources.min_nodes, resources.max_nodes, resources.tasks,
                     resources.tasks_per_node);
}

TEST(OptionTable, NoCommandHasANameLetterOrVariableTwice) {
  for (const Submitter submitter : {kSbatch, kSalloc, kSrun}) {
    const CommandOptions table = options_of(submitter);
    std::multiset<std::string> keys;
    for (const Flag& flag : table.flags) {
      keys.emplace(flag.name);
      if (flag.letter != 0) keys.emplace(1, flag.letter);
    }
    for (const JobOption* row : std::set(table.rows.begin(), table.rows.end())) {
      for (const std::string& name : variables_of(*row, submitter)) keys.insert(name);
    }
    for (const std::string& key : keys) EXPECT_EQ(keys.count(key), 1U) << key;
  }
}

TEST(PolicyOptions, AreRecordedWithoutARemark) {
  JobOptions options = accepted(kSbatch, {.line = "--mail-type=end,Fail --mail-user=a@example.org,b",
                                          .variables = "SBATCH_QOS=high SBATCH_RESERVATION=class",
                                          .script = "#SBATCH --mail-type=BEGIN,END\n"});
  EXPECT_THAT(options.remarks, IsEmpty());
  EXPECT_EQ(options.spec().qos(), "high");
  EXPECT_EQ(options.spec().recorded_value("reservation"), "class");
  EXPECT_EQ(options.spec().recorded_value("mail-type"), "BEGIN,END,FAIL");
  EXPECT_EQ(options.spec().recorded_value("mail-user"), "a@example.org,b");
  EXPECT_THAT(accepted(kSbatch, {"--mail-type=ALL --mail-type=none"}).spec().recorded, IsEmpty());
  EXPECT_THAT(refusal(kSbatch, {"--mail-type=END,FIAL"}), HasSubstr("255: Invalid --mail-type specification"));
}

TEST(PolicyOptions, RequeueOnTimeoutIsBounded) {
  EXPECT_EQ(accepted(kSbatch, {"--requeu"}).spec().timeout_requeues, 0U);
  EXPECT_EQ(accepted(kSbatch, {"--requeue-on-timeout"}).spec().timeout_requeues, 10U);
  EXPECT_EQ(accepted(kSbatch, {.variables = "SBATCH_REQUEUE_ON_TIMEOUT=3"}).spec().timeout_requeues, 3U);
  EXPECT_THAT(refusal(kSbatch, {"--requeue-on-timeout=1001"}), HasSubstr("Invalid --requeue-on-timeout"));
  EXPECT_THAT(refusal(kSbatch, {"--requeue-on-timeout --no-requeue"}), HasSubstr("mutually exclusive"));
  EXPECT_TRUE(accepted(kSbatch, {.line = "--requeue-on-timeout", .script = "#SBATCH --no-requeue\n"}).spec().requeue);
  EXPECT_FALSE(accepted(kSbatch, {.line = "--no-requeue", .script = "#SBATCH --requeue-on-timeout\n"}).spec().requeue);
}

TEST(PolicyOptions, AJobCanAskForNoGpus) {
  for (const char* line : {"--gres=none", "--gres=gpu:0", "--gpus=0", "--gpus-per-node=0"}) {
    JobOptions options = accepted(kSbatch, {line});
    EXPECT_TRUE(options.spec().declines_gpus) << line;
    EXPECT_THAT(options.resources().devices, IsEmpty()) << line;
  }
  EXPECT_FALSE(accepted(kSbatch, {}).spec().declines_gpus);
}

TEST(OptionTable, EveryOptionThatDoesNotWorkIsNamedToTheUser) {
  const std::map<std::string_view, std::string> samples{{"hint", "memory_bound"}};
  for (const Submitter submitter : {kSbatch, kSalloc, kSrun}) {
    for (const JobOption* row : options_of(submitter).rows) {
      if (row->support == Support::kWorks) continue;
      const std::string flag = fmt::format("--{}", row->flag.name);
      const std::string value = samples.contains(row->flag.name) ? samples.at(row->flag.name) : "7";
      const Input input{row->flag.value.empty() ? flag : fmt::format("{}={}", flag, value)};
      if (row->support == Support::kRefused) {
        EXPECT_EQ(refusal(submitter, input), fmt::format("255: {} is not supported", flag));
        EXPECT_NE(row->remedy, "") << flag;
        continue;
      }
      JobOptions options = accepted(submitter, input);
      EXPECT_THAT(options.remarks, ElementsAre(HasSubstr(flag)));
      EXPECT_EQ(options.spec().recorded_value(row->flag.name), row->flag.value.empty() ? "yes" : value);
    }
  }
}

TEST(JobOptions, WhatChangesNothingNeedsNoWarning) {
  EXPECT_THAT(accepted(kSrun, {"--mpi=none --cpu-bind=q,none --hint=nomultithread --wckey=k -A a"}).remarks, IsEmpty());
}

TEST(JobOptions, CommandLineBeatsVariablesWhichBeatTheScript) {
  JobOptions options = accepted(kSbatch, {.line = "-J line",
                                          .variables = "SBATCH_JOB_NAME=variable SBATCH_ACCOUNT=variable",
                                          .script = "#SBATCH -J script -A script --comment script"});
  EXPECT_EQ(options.spec().name, "line");
  EXPECT_EQ(options.spec().account, "variable");
  EXPECT_EQ(options.spec().comment.str(), "script");
}

TEST(JobOptions, EachCommandReadsItsOwnVariables) {
  const Input input{.variables = "SBATCH_ACCOUNT=b SALLOC_ACCOUNT=a SLURM_ACCOUNT=r SLURM_NTASKS=3"};
  EXPECT_EQ(accepted(kSbatch, input).spec().account, "b");
  EXPECT_EQ(accepted(kSalloc, input).spec().account, "a");
  EXPECT_EQ(accepted(kSrun, input).spec().account, "r");
  EXPECT_EQ(accepted(kSbatch, input).resources().tasks, 0U);
  EXPECT_FALSE(accepted(kSbatch, {.variables = "SBATCH_WAIT=0"}).wait);
  EXPECT_TRUE(accepted(kSbatch, {.variables = "SBATCH_WAIT="}).wait);
}

TEST(JobOptions, RivalsClashOnlyInTheSourceThatWins) {
  const std::string both = "#SBATCH --mem=1G\n#SBATCH --mem-per-cpu=1G";
  EXPECT_EQ(refusal(kSbatch, {.script = both}), "1: --mem and --mem-per-cpu are mutually exclusive (line 3)");
  EXPECT_THAT(refusal(kSbatch, {"--mem=1 --mem-per-cpu=1 --mem=2"}), HasSubstr("mutually exclusive"));
  EXPECT_EQ(accepted(kSbatch, {.line = "--mem=5", .script = both}).resources().memory,
            (MemoryRequest{MemoryScope::kPerNode, {5}}));
  EXPECT_EQ(accepted(kSbatch, {.line = "--cpus-per-gpu=2", .script = "#SBATCH -c 4"}).resources().cpus_per_task, 0U);
}

TEST(JobOptions, AnErrorSaysWhereTheValueCameFrom) {
  EXPECT_THAT(refusal(kSbatch, {.script = "\n#SBATCH -t soon"}), testing::MatchesRegex("255: Invalid --time.*line 3."));
  EXPECT_THAT(refusal(kSbatch, {.variables = "SBATCH_TIMELIMIT=soon"}), HasSubstr("(SBATCH_TIMELIMIT)"));
  EXPECT_EQ(refusal(kSrun, {"-n 0"}), "1: Invalid numeric value '0' for --ntasks");
  EXPECT_THAT(refusal(kSbatch, {.script = "#SBATCH --time = 5"}), HasSubstr("line 2"));
}

TEST(JobOptions, HeterogeneousJobsAreRefused) {
  EXPECT_THAT(refusal(kSrun, {"-n1 a : -n2 b"}), HasSubstr("heterogeneous"));
  EXPECT_THAT(refusal(kSalloc, {"-n1 : -n2"}), HasSubstr("heterogeneous"));
  EXPECT_THAT(refusal(kSbatch, {.script = "#SBATCH hetjob"}), HasSubstr("heterogeneous"));
  EXPECT_EQ(refusal(kSbatch, {"script.sh : x"}), "accepted");
}

TEST(JobOptions, SmallLanguagesAreRead) {
  JobOptions options =
      accepted(kSbatch, {"--signal=B:usr1 -m plane=3 --nice --tres-per-task=cpu=2,gres/gpu:a100=1 --tasks=4 -N 1-2"});
  EXPECT_EQ(options.spec().warning->signal, SIGUSR1);
  EXPECT_EQ(options.spec().warning->before, Seconds{60});
  EXPECT_TRUE(options.spec().warning->batch_only);
  EXPECT_EQ(options.spec().layout.plane_size, 3U);
  EXPECT_EQ(options.spec().nice, 100);
  EXPECT_EQ(options.resources(), (Resources{.min_nodes = 1,
                                            .max_nodes = 2,
                                            .tasks = 4,
                                            .cpus_per_task = 2,
                                            .devices = {{DeviceScope::kPerTask, "gpu", "a100", 1}}}));
}

TEST(JobOptions, TypographicValuesAreReadUnlessTheyAreFreeText) {
  JobOptions options = accepted(kSbatch, {"--array=1\u20133 --mem=\u201c2G\u201d -J a\u2013b"});
  EXPECT_EQ(options.submit.array, "1-3");
  EXPECT_EQ(options.resources().memory.amount, Mebibytes{2048});
  EXPECT_EQ(options.spec().name, "a\u2013b");
}

TEST(RequestShape, CountsFollowFromOneAnother) {
  EXPECT_EQ(shape(kSbatch, {"-N 4 -n 2"}), "2-2 2 0");
  EXPECT_EQ(shape(kSbatch, {"-N 2-4 --use-min-nodes"}), "2-2 0 0");
  EXPECT_EQ(shape(kSbatch, {"-G 3 --ntasks-per-gpu=2"}), "0-0 6 0");
  EXPECT_EQ(shape(kSbatch, {"--gres=gpu:2 --ntasks-per-gpu=2"}), "0-0 0 4");
  EXPECT_EQ(accepted(kSbatch, {"-n 5 --ntasks-per-gpu=2"}).resources().devices.at(0).count, 3U);
  EXPECT_THAT(refusal(kSbatch, {"-G 1000000 --ntasks-per-gpu=1000000"}), HasSubstr("limit"));
}

TEST(RequestShape, TheJobsVariablesYieldToAStepsFlags) {
  const std::string job = "SLURM_JOB_ID=7 SLURM_JOB_NUM_NODES=2 SLURM_NTASKS=6 SLURM_NTASKS_PER_NODE=3";
  EXPECT_EQ(shape(kSrun, {"", job}), "2-2 6 3");
  EXPECT_EQ(shape(kSrun, {"-n 1", job}), "1-1 1 0");
  EXPECT_EQ(shape(kSrun, {"-N 1", job}), "1-1 0 3");
  EXPECT_EQ(shape(kSrun, {"--ntasks-per-node=1", job}), "2-2 0 1");
  EXPECT_EQ(shape(kSrun, {"--jobid=8", job}), "0-0 0 0");
  EXPECT_THAT(accepted(kSrun, {"-n 1", job + " SLURM_CPU_BIND=cores"}).remarks, IsEmpty());
  EXPECT_THAT(accepted(kSrun, {"-p debug", job}).remarks, ElementsAre(HasSubstr("--partition")));
}

TEST(RequestShape, TheJobsDevicesYieldToAStepsFlags) {
  const std::string job = "SLURM_JOB_ID=7 SLURM_GPUS=8 SLURM_MEM_PER_GPU=100";
  EXPECT_THAT(accepted(kSrun, {"--gres=gpu:1", job}).resources().devices,
              ElementsAre(DeviceRequest{DeviceScope::kPerNode, "gpu", "", 1}));
  EXPECT_EQ(accepted(kSrun, {"-n 1", job}).resources(), Resources{.tasks = 1});
  EXPECT_EQ(accepted(kSrun, {"--gres=none", job}).resources().devices.size(), 1U);
  EXPECT_THAT(accepted(kSrun, {"--gres=none"}).resources().devices, IsEmpty());
}

RC_GTEST_PROP(RequestShape, AStepsCountsAgree, ()) {
  std::string line;
  for (const char* flag : {"nodes", "ntasks", "ntasks-per-node"}) {
    if (*rc::gen::arbitrary<bool>()) line += fmt::format(" --{}={}", flag, *rc::gen::inRange(1, 9));
  }
  const bool in_job = *rc::gen::arbitrary<bool>();
  const Resources asked =
      accepted(kSrun, {line, in_job ? "SLURM_JOB_ID=7 SLURM_NNODES=3 SLURM_NTASKS=6 SLURM_NTASKS_PER_NODE=2" : ""})
          .resources();
  const std::uint32_t room = asked.max_nodes * asked.tasks_per_node;
  RC_ASSERT(asked.tasks == 0U || asked.min_nodes <= asked.tasks);
  RC_ASSERT(!in_job || room == 0U || asked.tasks <= room);
}

RC_GTEST_PROP(JobOptions, ADirectiveMeansWhatTheFlagMeans, ()) {
  const std::vector<std::string> flags{"-N 2",        "-n4",        "--mem=1G", "--mem-per-cpu 5", "-c 2", "-G a100:2",
                                       "--exclusive", "-C 'a|b c'", "-p x,y",   "--gres=gpu",      "-O",   "-n zero"};
  const auto chosen = *rc::gen::resize(5, rc::gen::container<std::vector<std::string>>(rc::gen::elementOf(flags)));
  Checked<JobOptions> typed = read(kSbatch, {.line = join(chosen, " ")});
  Checked<JobOptions> scripted = read(kSbatch, {.script = "#SBATCH " + join(chosen, "\n#SBATCH ")});
  RC_ASSERT(typed.has_value() == scripted.has_value());
  if (typed) RC_ASSERT(typed->resources() == scripted->resources());
}

TEST(BatchScript, IgnoredDirectivesAreWarnedOfByLine) {
  const auto script = parse_batch_script("#!/bin/sh\n #SBATCH -n1\n#PBS -l x\n#SBATCH -n2\nrun\n#SBATCH -n3\n");
  ASSERT_TRUE(script);
  ASSERT_EQ(script->directives.size(), 1U);
  EXPECT_EQ(script->directives[0].line, 4U);
  EXPECT_THAT(script->remarks, ElementsAre(HasSubstr("line 2: an indented"), HasSubstr("line 6: an #SBATCH below")));
  EXPECT_THAT(script->foreign_directive, HasSubstr("line 3"));
}

TEST(BatchScript, OnlyDirectivesAreStraightened) {
  const std::string text =
      "#!/bin/sh\n#SBATCH\u00a0\u2013time=1\u20132 -J \u201ca b\u201d --comment='x\u2013y'\n#SBATCH -J it\u2019s\n"
      "echo \u201cbody\u201d\n";
  const auto script = parse_batch_script(text);
  ASSERT_TRUE(script);
  EXPECT_THAT(script->directives.at(0).words, ElementsAre("--time=1-2", "-J", "a b", "--comment=x\u2013y"));
  EXPECT_THAT(script->directives.at(1).words, ElementsAre("-J", "it\u2019s"));
  EXPECT_THAT(script->remarks, ElementsAre(HasSubstr("line 2: reading")));
  EXPECT_EQ(script->text, text);
}

TEST(BatchScript, WhatIsNoScriptIsRefused) {
  using namespace std::string_literals;
  const auto cause = [](std::string text) { return parse_batch_script(std::move(text)).error().cause; };
  EXPECT_THAT(cause("\xef\xbb\xbf"), HasSubstr("is empty"));
  EXPECT_THAT(cause("\n#!/bin/sh\n"), HasSubstr("does not look like"));
  EXPECT_THAT(cause("#!/bin/sh\n\n\0"s), HasSubstr("NULL character (line 3)"));
  EXPECT_THAT(cause("#!/bin/sh\n#SBATCH -J 'a\n"), HasSubstr("(line 2)"));
}

TEST(Export, KeepsWhatIsAskedForAndTheWayToTheCluster) {
  const Environment caller(std::vector<std::string>{"A=1", "B=2", "MUSTER_HOME=/m", "SLURM_X=3"});
  const auto kept = [&](std::string_view list) {
    const Exported exported = *apply_export(list, caller);
    return join(exported.environment.entries(), " ") + (exported.wants_login ? " +login" : "");
  };
  EXPECT_EQ(kept(""), "A=1 B=2 MUSTER_HOME=/m SLURM_X=3");
  EXPECT_EQ(kept("B=x=y,all"), "A=1 B=x=y MUSTER_HOME=/m SLURM_X=3");
  EXPECT_EQ(kept("A,MISSING,C='a,b'"), "A=1 C='a,b' MUSTER_HOME=/m SLURM_X=3 +login");
  EXPECT_EQ(kept("NONE"), "MUSTER_HOME=/m SLURM_X=3 +login");
  EXPECT_EQ(kept("NIL"), "MUSTER_HOME=/m SLURM_X=3");
  EXPECT_FALSE(apply_export("=1", caller));
}

}  // namespace
}  // namespace muster::cli
