// The rows that the reports make of jobs and hosts, in states that are hard to catch on a live cluster.
#include <set>

#include <gmock/gmock.h>
#include <rapidcheck.h>
#include <rapidcheck/gtest.h>

#include "base/text.h"
#include "cli/report/host_rows.h"
#include "cli/report/host_values.h"
#include "cli/report/queue_rows.h"
#include "cli/report/sacct_layout.h"
#include "cli/report/show_records.h"

namespace muster::cli {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using Lines = std::vector<std::string>;

constexpr TimePoint kStart{1'800'000'000s};
constexpr TimePoint kNow = kStart + 100s;

JobView waiting_job(std::uint64_t id,
                    JobSpec spec = {.name = "job", .resources = Resources{.partitions = {"general"}}}) {
  return {.job = {.id = JobId{id}, .spec = std::make_shared<JobSpec>(std::move(spec)), .time_limit = 10min}};
}

JobView waiting_tasks(std::uint64_t id, std::uint64_t array, std::string_view tasks,
                      Reason reason = Reason::kPriority) {
  JobView view = waiting_job(id);
  view.job.array = ArrayTasks{.array_id = JobId{array}, .tasks = IndexSet::parse(tasks).value()};
  view.reason = reason;
  return view;
}

JobView started(JobView view) {
  view.job.state = JobState::kRunning;
  view.job.start_time = kStart;
  view.job.allocation = {{.host = "n1", .tasks = 1, .cpus = whole(2)}, {.host = "n2", .tasks = 1, .cpus = whole(3)}};
  return view;
}

template <class Row>
Lines lines_of(const std::vector<Row>& rows, const Layout& layout, Fields<Row> fields, std::string_view sort = "") {
  Table<Row> table(fields, layout, parse_sort(sort, names_of(fields)).keys);
  table.add(rows);
  const std::vector<std::string_view> lines = table.lines();
  return {lines.begin(), lines.end()};
}

Lines queue_lines(std::vector<JobView> jobs, std::string_view format, RowChoices choices = {}) {
  const QueueContext context{.now = kNow};
  fold_waiting_tasks(jobs);
  const std::vector<JobRow> rows = job_rows(jobs, choices, context);
  return lines_of(rows, parse_letter_format(format, names_of(job_fields()), "job"), job_fields());
}

std::string history_line(const JobView& view, const Step* step, std::string_view format,
                         HistoryContext context = {.now = kNow}) {
  const HistoryLayout layout{parse_history_format(format).value(), Parsable::kDelimiterBetween, "|"};
  return std::string(trim(layout.line({.context = &context, .view = &view, .step = step})));
}

template <class Row>
void expect_distinct_names(Fields<Row> fields) {
  std::set<std::string> names;
  std::set<char> letters;
  for (const FieldName& field : names_of(fields)) {
    EXPECT_TRUE(names.insert(to_lower(field.name)).second) << field.name;
    EXPECT_TRUE(field.letter == 0 || letters.insert(field.letter).second) << field.name;
  }
}

TEST(FieldTables, NoFieldHidesAnother) {
  expect_distinct_names(job_fields());
  expect_distinct_names(step_fields());
  expect_distinct_names(host_fields());
}

TEST(QueueRows, TasksRejoinTheirArrayOnlyIfTheyWaitAlike) {
  const std::vector jobs{waiting_tasks(1, 1, "4-6"), started(waiting_tasks(2, 1, "1")), waiting_tasks(3, 1, "3"),
                         waiting_tasks(4, 1, "2", Reason::kHeldByUser), waiting_tasks(5, 5, "7")};
  EXPECT_THAT(queue_lines(jobs, "%i %A"), ElementsAre("5_[7] 5", "1_2 4", "1_[3-6] 1", "1_1 2"));
}

RC_GTEST_PROP(QueueRows, FoldingLosesNoTask, ()) {
  const int count = *rc::gen::inRange(1, 20);
  std::vector<JobView> jobs;
  Lines expected;
  for (int i = 0; i < count; ++i) {
    jobs.push_back(
        waiting_tasks(i + 1, 1, std::to_string(i), *rc::gen::element(Reason::kPriority, Reason::kBeginTime)));
    if (*rc::gen::arbitrary<bool>()) jobs.back() = started(jobs.back());
    expected.push_back("1_" + std::to_string(i));
  }
  RC_ASSERT(std::ranges::is_permutation(queue_lines(jobs, "%i", {.row_per_task = true}), expected));
}

TEST(QueueRows, ACompletingJobShowsOnlyTheHostsItStillHolds) {
  JobView view = started(waiting_job(1));
  EXPECT_THAT(queue_lines({view}, "%t %D %C %R %M %L"), ElementsAre("R 2 5 n[1-2] 1:40 8:20"));
  view.job.state = JobState::kCompleting;
  view.job.allocation.front().released = true;
  EXPECT_THAT(queue_lines({view}, "%t %D %C %R"), ElementsAre("CG 1 3 n2"));
}

TEST(QueueRows, NoTimeIsLeftPastTheLimitAndAllOfItWithNone) {
  JobView view = started(waiting_job(1));
  view.job.time_limit = 1min;
  EXPECT_THAT(queue_lines({view}, "%L"), ElementsAre("0:00"));
  view.job.time_limit = kUnlimited;
  EXPECT_THAT(queue_lines({view}, "%l %L %e"), ElementsAre("UNLIMITED UNLIMITED N/A"));
}

TEST(HistoryRows, AJobSumsTheCpuTimeOfItsSteps) {
  JobView view = started(waiting_job(1));
  view.steps = {{.id = StepId::kBatch,
                 .allocation = {view.job.allocation.front()},
                 .usage = {1500ms, 5ms, 2000},
                 .end_time = kNow},
                {.allocation = view.job.allocation, .usage = {2h, 0ms, 4096}, .end_time = kNow}};
  const std::string_view format = "jobid,totalcpu,maxrss,averss,maxrssnode";
  EXPECT_EQ(history_line(view, nullptr, format), "1|02:00:01|||");
  EXPECT_EQ(history_line(view, &view.steps.front(), format), "1.batch|00:01.505|2000K|2000K|n1");
  EXPECT_EQ(history_line(view, &view.steps.back(), format), "1.0|02:00:00|4M||");
}

TEST(HistoryRows, ACompletingJobAlreadyShowsItsOutcome) {
  JobView view = started(waiting_job(1));
  view.job.state = JobState::kCompleting;
  view.job.outcome = JobState::kCancelled;
  view.job.cancelled_by = 7;
  EXPECT_EQ(history_line(view, nullptr, "state"), "CANCELLED by 7");
}

TEST(HistoryRows, TruncationCountsOnlyTheTimeInThePeriod) {
  const JobView view = started(waiting_job(1));
  EXPECT_EQ(history_line(view, nullptr, "elapsedraw,cputimeraw"), "100|500");
  const HistoryContext period{.now = kNow, .cut_before = kStart + 10s, .cut_after = kStart + 30s};
  EXPECT_EQ(history_line(view, nullptr, "elapsedraw,cputimeraw", period), "20|100");
}

TEST(EveryReport, EscapesWhatUsersWrote) {
  const std::string text = "a\x1b[2J\nb";
  JobSpec spec{.name = text, .command = text, .work_dir = text, .submit_host = text, .account = text, .comment = text};
  spec.resources = Resources{.partitions = {text}, .constraint = text, .required_hosts = text};
  spec.streams.output = text;
  for (const char* option : {"qos", "wckey", "licenses", "reservation", "mail-user"}) spec.record(option, text);
  JobView view = waiting_job(1, spec);
  view.submit_line = text;
  const QueueContext context{.now = kNow};
  for (const std::string& report : {queue_lines({view}, "%all").front(), history_line(view, nullptr, "all"),
                                    std::string(trim(show_job({&context, &view}, {.one_line = true})))}) {
    EXPECT_THAT(report, HasSubstr("a\\x1b[2J\\nb"));
    EXPECT_THAT(report, Not(::testing::ContainsRegex("[\x1b\n]")));
  }
}

HostView host_with(std::string name, int cpus, int used = 0, Service service = Service::kUp) {
  return {.config = {.name = std::move(name), .cpus = whole(cpus)},
          .status = {.service = service},
          .responding = true,
          .jobs = used > 0 ? 2U : 0U,
          .cpus_used = whole(used)};
}

Lines host_lines(const std::vector<HostView>& hosts, std::string_view format, bool exact = false) {
  ClusterView cluster{.hosts = hosts, .partitions = {{.config = {.name = "z"}}, {.config = {.name = "a"}}}};
  for (const HostView& host : hosts) cluster.partitions.front().config.hosts.push_back(host.config.name);
  cluster.partitions.back().config.hosts = {hosts.back().config.name};
  const std::vector<FieldName> names = names_of(host_fields());
  const Layout layout = parse_letter_format(format, names, "node");
  const HostChoices choices{.admits = [](const HostView&) { return true; }, .exact = exact};
  const std::vector<HostRow> rows = host_rows(cluster, choices, layout.columns);
  return lines_of(rows, layout, host_fields(), "#P,-t");
}

TEST(HostRows, UnequalHostsShareARowUnlessExact) {
  const std::vector hosts{host_with("n1", 16), host_with("n2", 8), host_with("n10", 16)};
  EXPECT_THAT(host_lines(hosts, "%N %c"), ElementsAre("n[1-2,10] 8+"));
  EXPECT_THAT(host_lines(hosts, "%N %c", true), ElementsAre("n[1,10] 16", "n2 8"));
  EXPECT_THAT(host_lines(hosts, "%R %D"), ElementsAre("z 3", "a 1"));
}

TEST(HostRows, StatesGetRowsAndCountsOfTheirOwn) {
  std::vector hosts{host_with("n1", 8),
                    host_with("n2", 8, 8),
                    host_with("n3", 8, 2),
                    host_with("n4", 8, 2, Service::kDrain),
                    host_with("n5", 8, 0, Service::kDown),
                    host_with("n6", 8, 8)};
  hosts[4].responding = false;
  hosts[5].completing = true;
  EXPECT_THAT(host_lines(hosts, "%t %N"),
              ElementsAre("down* n5", "alloc+ n6", "drng n4", "mix n3", "alloc n2", "idle n1"));
  EXPECT_THAT(host_lines(hosts, "%F %C"), ElementsAre("4/1/1/6 20/14/14/48"));
  EXPECT_EQ(complete_state(hosts[4]), "DOWN+NOT_RESPONDING");
}

TEST(HostRows, StateFiltersMeanAnyOrAll) {
  const HostView drained = host_with("n1", 8, 0, Service::kDrain);
  for (const char* text : {"IDLE", "drain", "drained", "idle&drain", "down,idle"}) {
    EXPECT_TRUE(StateFilter::parse(text)->admits(drained)) << text;
  }
  for (const char* text : {"draining", "mix", "idle&down", "maint"}) {
    EXPECT_FALSE(StateFilter::parse(text)->admits(drained)) << text;
  }
  EXPECT_FALSE(StateFilter::parse("asleep"));
}

}  // namespace
}  // namespace muster::cli
