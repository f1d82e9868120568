#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>
#include <filesystem>

#include <gmock/gmock.h>

#include "base/files.h"
#include "launch/process.h"
#include "launch/process_table.h"
#include "launch/record.h"
#include "launch/tcp_table.h"
#include "launch/user_programs.h"

namespace muster::launch {
namespace {

using testing::HasSubstr;

class InFolder : public testing::Test {
 protected:
  void SetUp() override { ASSERT_NE(::mkdtemp(folder_.data()), nullptr); }
  void TearDown() override { std::filesystem::remove_all(folder_); }

  [[nodiscard]] std::string path(std::string_view name) const { return absolute_path(name, folder_); }
  [[nodiscard]] std::string text(std::string_view name) const { return read_file(path(name), 1 << 20).value_or(""); }

  std::string folder_ = testing::TempDir() + "launch-XXXXXX";
};

// Whether the condition came true, with children reaped meanwhile.
bool eventually(const auto& condition) {
  for (int tries = 0; tries < 20'000; ++tries) {
    while (::waitpid(-1, nullptr, WNOHANG) > 0) {
    }
    if (condition()) return true;
    ::usleep(1000);
  }
  return false;
}

// The parameter says whether to use a cgroup.
class Processes : public InFolder, public testing::WithParamInterface<bool> {
 protected:
  void SetUp() override {
    InFolder::SetUp();
    if (GetParam() && own_cgroup().empty()) GTEST_SKIP() << "this user cannot make cgroups";
    ASSERT_EQ(::prctl(PR_SET_CHILD_SUBREAPER, 1), 0);
    tracking_ = Tracking::for_attempt(GetParam() ? own_cgroup() : "", std::string(base_name(folder_)));
    job_.emplace(tracking_);
  }

  void TearDown() override {
    EXPECT_TRUE(eventually([&] { return !job_ || job_->sweep(); }));
    EXPECT_FALSE(path_exists(tracking_.cgroup));
    InFolder::TearDown();
  }

  [[nodiscard]] ProcessSpec shell(std::string script) const {
    return {.command = {"sh", "-c", std::move(script)},
            .umask = 022,
            .work_dir = folder_,
            .streams = {{{}, {.path = path("out")}, {.path = path("out")}}}};
  }

  // Gives the process's problem too.
  static std::pair<ExitStatus, std::string> run(const ProcessSpec& spec, ProcessSet& set) {
    Process process = Process::start(spec, Identity::look_up(::geteuid(), ::getegid()), set).value();
    int status = 0;
    ::waitpid(process.pid(), &status, 0);
    return {ExitStatus::from_wait_status(status), process.problem()};
  }

  pid_t detach(ProcessSet& set, const std::string& name) {
    run(shell("setsid env -i sh -c 'echo $$ >" + name + "; exec sleep 600' &"), set);
    EXPECT_TRUE(eventually([&] { return text(name).ends_with('\n'); }));
    return std::stoi(text(name));
  }

  Tracking tracking_;
  std::optional<ProcessSet> job_;
};

INSTANTIATE_TEST_SUITE_P(Tracking, Processes, testing::Bool(),
                         [](const auto& way) { return way.param ? "cgroup" : "subreaper"; });

TEST_P(Processes, TakeTheSubmittersSettingsAndNothingOfOurs) {
  const Fd leak(::dup(STDIN_FILENO));
  ProcessSpec spec = shell("umask; ulimit -n; echo $GIVEN; ls /proc/self/fd; exec grep SigBlk /proc/self/status");
  spec.umask = 027;
  spec.limits = {{.resource = RLIMIT_NOFILE, .soft = 100}};
  spec.environment.set("GIVEN", "yes");
  EXPECT_TRUE(run(spec, *job_).first.succeeded());
  EXPECT_EQ(text("out"), "0027\n100\nyes\n0\n1\n2\n3\nSigBlk:\t0000000000000000\n");  // 3 is ls's own.
}

TEST_P(Processes, MakeTheirOutputFolderOrSayWhyNot) {
  ProcessSpec spec = shell("echo made");
  spec.streams[1].path = path("a/b/out");
  run(spec, *job_);
  EXPECT_EQ(text("a/b/out"), "made\n");
  spec.streams[1].path = path("a/b/out/below");
  EXPECT_THAT(run(spec, *job_).second, HasSubstr("Not a directory"));
}

TEST_P(Processes, ExitWithErrnoIfTheProgramIsMissing) {
  ProcessSpec spec = shell("");
  spec.command = {"no-such-program"};
  EXPECT_THAT(run(spec, *job_), testing::Pair(ExitStatus{.code = ENOENT}, ""));
  EXPECT_THAT(text("out"), HasSubstr("execve(): no-such-program: No such file or directory"));
}

TEST_P(Processes, OfOneStepEndWithoutTheOthers) {
  ProcessSet first(*job_, StepId{0});
  ProcessSet second(*job_, StepId{1});
  const pid_t doomed = detach(first, "first");
  const pid_t spared = detach(second, "second");
  EXPECT_TRUE(eventually([&] { return first.sweep() && ::kill(doomed, 0) != 0; }));
  EXPECT_EQ(::kill(spared, 0), 0);
}

TEST_P(Processes, AreFoundFromTheTrackingAlone) {
  ProcessSet step(*job_, StepId{3});
  const pid_t of_job = detach(*job_, "job");
  const pid_t of_step = detach(step, "step");
  EXPECT_TRUE(sweep_orphans(Tracking::for_attempt("", "another job")));
  EXPECT_EQ(::kill(of_job, 0), 0);
  EXPECT_TRUE(
      eventually([&] { return sweep_orphans(tracking_) && ::kill(of_job, 0) != 0 && ::kill(of_step, 0) != 0; }));
}

using Records = InFolder;

TEST_F(Records, TellProgressAndLiveness) {
  const Assignment assignment{.launch = {.job = {.spec = std::make_shared<JobSpec>()}}, .host = "n1"};
  std::optional<Record> written = Record::create(path("1.0"), assignment).value();
  EXPECT_FALSE(Record::create(path("1.0"), assignment));
  const Record seen = Record::open(path("1.0")).value();
  EXPECT_TRUE(seen.locked_by_another());
  EXPECT_EQ(seen.progress(), Progress::kAssigned);

  ASSERT_TRUE(written->mark_started());
  EXPECT_EQ(seen.progress(), Progress::kStarted);
  EXPECT_EQ(seen.assignment().value().host, "n1");

  const std::size_t size = text("1.0").size();
  ASSERT_TRUE(written->mark_ended({.exit = {.code = 7}, .steps = std::vector<StepEnded>(100)}));
  EXPECT_EQ(text("1.0").size(), size) << "the end must fit the space that was reserved";
  written.reset();
  EXPECT_FALSE(seen.locked_by_another());
  EXPECT_EQ(seen.progress(), Progress::kEnded);
  EXPECT_EQ(seen.end().value().exit.code, 7);
}

TEST_F(Records, CutShortByACrashHaveNotStarted) {
  ASSERT_TRUE(open_file(path("1.0"), O_WRONLY | O_CREAT));
  const Record record = Record::open(path("1.0")).value();
  EXPECT_EQ(record.progress(), Progress::kAssigned);
  EXPECT_FALSE(record.assignment());
}

TEST(ProcessTable, IsNotFooledByAProgramsName) {
  const auto entry = parse_process_entry("42 (a) Z 9 (b) S 7 42 40 0 -1 0 0 0 0 0 0 0 0 0 20 0 1 0");
  EXPECT_THAT(entry, testing::Optional(testing::FieldsAre(42, 7, 40, false)));
  EXPECT_FALSE(parse_process_entry("42 (a) S 7"));
}

TEST(TcpTable, KeepsOpenSocketsThatTheLoopbackAddressCanReach) {
  const auto line = [](const std::string& local, const std::string& rest) {
    return "  0: " + local + " 00000000:0050 0A 00000000:00000000 00:00000000 00000000  " + rest + " 1 0 100\n";
  };
  const std::string zeros(16, '0');
  const std::string table =
      "  sl  local_address rem_address   st tx_queue rx_queue tr tm->when retrnsmt   uid  timeout inode\n" +
      line("0100007F:0001", "7 0 11") + line("00000000:0002", "8 0 11") +
      line(zeros + "0000000001000000:0003", "9 0 11") + line(zeros + "FFFF00000100007F:0004", "9 0 11") +
      line("010200C0:0005", "7 0 11") + line("0100007F:0006", "0 0 0");
  EXPECT_THAT(parse_loopback_sockets(table),
              testing::ElementsAre(TcpSocket{1, 80, 7}, TcpSocket{2, 80, 8}, TcpSocket{3, 80, 9}, TcpSocket{4, 80, 9}));
}

TEST(ProcessTable, FindsDescendantsAtAnyDepth) {
  std::vector<pid_t> found;
  for (const ProcessEntry& entry : descendants_of(10, {{3, 20}, {10, 1}, {20, 10}, {30, 1}}))
    found.push_back(entry.pid);
  EXPECT_THAT(found, testing::UnorderedElementsAre(20, 3));
}

TEST(Cgroups, AreFoundBeneathTheirMount) {
  const auto mount = [](const std::string& root) {
    return "30 20 0:26 " + root + " /sys/fs/cgroup rw - cgroup2 none rw\n";
  };
  EXPECT_EQ(find_cgroup("4:memory:/x\n0::/\n", mount("/")), "/sys/fs/cgroup");
  EXPECT_EQ(find_cgroup("0::/a/b\n", mount("/")), "/sys/fs/cgroup/a/b");
  EXPECT_EQ(find_cgroup("0::/a/b\n", mount("/a")), "/sys/fs/cgroup/b");
  EXPECT_EQ(find_cgroup("0::/ab\n", mount("/a")), "");
  EXPECT_EQ(find_cgroup("0::/../outside\n", mount("/")), "");
  EXPECT_EQ(find_cgroup("4:memory:/x\n", mount("/")), "");

  const std::string hybrid = mount("/") + "31 20 0:27 / /v1 rw - cgroup none rw,cpu,memory\n";
  EXPECT_EQ(find_cgroup("4:cpu,memory:/x:y\n0::/a\n", hybrid, "memory"), "/v1/x:y");
  EXPECT_EQ(find_cgroup("4:cpu,memory:/x\n0::/a\n", hybrid, "cpuset"), "");
}

TEST(TaskProlog, ExportsUnsetsAndPrints) {
  Environment environment;
  environment.set("OLD", "1");
  EXPECT_EQ(apply_prolog_output("export A=b=c\nunset OLD\nprint hello there\nchatter\n", environment), "hello there\n");
  EXPECT_THAT(environment.entries(), testing::ElementsAre("A=b=c"));
}

}  // namespace
}  // namespace muster::launch
