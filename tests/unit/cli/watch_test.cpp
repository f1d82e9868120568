// The views of devices and jobs, in states that are hard to catch on a live cluster.
#include <gmock/gmock.h>

#include "base/system.h"
#include "base/text.h"
#include "cli/report/sacct_layout.h"
#include "cli/watch/live_text.h"
#include "cli/watch/screen.h"
#include "cli/watch/views_json.h"

namespace muster::cli {
namespace {

using namespace std::chrono_literals;
using ::testing::AllOf;
using ::testing::Contains;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Le;
using ::testing::Not;
using ::testing::SizeIs;

constexpr TimePoint kStart{1'800'000'000s};
constexpr TimePoint kNow = kStart + 1h;

// With single blanks, so that tests do not depend on the columns' widths.
std::string text_of(const Lines& lines) {
  std::string text = join(lines, "\n");
  text.erase(std::ranges::unique(text, [](char a, char b) { return a == ' ' && b == ' '; }).begin(), text.end());
  return text;
}

LiveHost host_with_gpus(std::string name, std::uint32_t count) {
  LiveHost host{.host = {.config = {.name = std::move(name), .cpus = whole(8), .memory = {16384}}, .responding = true},
                .sample = Sample{.time = kNow}};
  for (std::uint32_t i = 0; i < count; ++i) {
    const std::string id = "GPU-" + std::to_string(i);
    host.host.config.devices.push_back({.kind = "gpu", .type = "a100", .id = id});
    host.found.records.push_back({.info = {.id = id, .kind = "gpu", .type = "a100"}});
  }
  return host;
}

void hold(LiveHost& host, std::uint64_t job, std::string id, std::uint32_t index, std::uint32_t shards = 0) {
  host.tenants.push_back({.attempt = {.job = JobId{job}},
                          .display_id = std::move(id),
                          .start_time = kStart,
                          .share = {.devices = {{.index = index, .kind = "gpu", .type = "a100", .shards = shards}}}});
}

std::string top_text(const LiveHost& host, const TopView& view = {.details = true}) {
  return text_of(top_lines({.hosts = {host}, .now = kNow}, view));
}

TEST(Top, AnAbsentReadingIsNotZero) {
  LiveHost host = host_with_gpus("n1", 2);
  host.sample->devices = {{"GPU-1", 0, Mebibytes{0}, 0, 0, 0, 0}};
  EXPECT_THAT(top_text(host), AllOf(HasSubstr("n/a of 8 CPUs"), HasSubstr("gpu 0 a100 n/a n/a n/a n/a n/a free"),
                                    HasSubstr("gpu 1 a100 0% 0M/n/a 0C 0W 0/0 free"), HasSubstr("serial n/a")));
  EXPECT_THAT(top_json({.hosts = {host}}, {}),
              AllOf(HasSubstr("\"load_percent\": null"), HasSubstr("\"load_percent\": 0")));
}

TEST(Top, SaysWhatIsWrongEvenInBrief) {
  LiveHost host = host_with_gpus("n1", 2);
  host.host.config.devices[0].out_of_service = "Xid 79";
  host.found.problems = {{.cause = "no driver", .remedy = "load it"}};
  host.sample->time = kNow - 90s;
  host.sample->devices = {{.id = "GPU-1", .processes = {{.pid = 7, .name = "miner"}}}};
  EXPECT_THAT(top_text(host, {}),
              AllOf(HasSubstr("out of service: Xid 79"), HasSubstr("no driver; load it"), HasSubstr("sampled 1:30 ago"),
                    HasSubstr("process 7 miner: user n/a, in no job")));
}

TEST(Top, OthersTextIsEscapedAndFitsAnyWidth) {
  const std::string text = "\x1b[2J\n" + std::string(200, 'x');
  LiveHost host = host_with_gpus("n1", 1);
  hold(host, 1, "1", 0);
  host.host.config.devices[0].type = host.found.records[0].info.model = host.tenants[0].name = text;
  host.host.status.reason = host.host.config.devices[0].out_of_service = text;
  host.sample->devices = {{.id = "GPU-0", .link = text, .processes = {{.name = text}}}};
  for (std::size_t width = 1; width <= 120; ++width) {
    const Lines lines = top_lines({.hosts = {host}, .now = kNow}, {.details = true, .width = width});
    EXPECT_THAT(
        lines, Each(AllOf(Not(HasSubstr("\x1b")), Not(HasSubstr("\n")), SizeIs(Le(std::max<std::size_t>(width, 24))))));
  }
}

TEST(Top, WideCharactersTakeTwoCells) {
  const std::vector<Cells> rows{{"名前名前", "a"}, {"é", "b"}};
  EXPECT_THAT(format_table(rows), ElementsAre("名前名前  a", "é         b"));
  EXPECT_THAT(format_table(rows, 7), ElementsAre("名+   a", "é     b"));
}

TEST(Top, AJobsViewHasOnlyItsDevices) {
  LiveHost host = host_with_gpus("n1", 3);
  hold(host, 13, "12_0", 0);
  hold(host, 12, "12_1", 1);
  hold(host, 14, "14", 2);
  const auto count = [&](std::string_view job) { return devices_in_view(host, parse_job_ref(job).value()).size(); };
  EXPECT_THAT((std::vector{count("12"), count("12_0"), count("13"), count("14"), count("14_0")}),
              ElementsAre(2, 1, 1, 1, 0));
}

TEST(Gpus, OnlyWhatAJobCouldGetIsFree) {
  LivePage page{.hosts = {host_with_gpus("n1", 4), host_with_gpus("n2", 2), host_with_gpus("n3", 1)}};
  for (LiveHost& host : page.hosts) host.host.config.shards_per_gpu = 4;
  hold(page.hosts[0], 1, "1", 0);
  hold(page.hosts[0], 2, "2", 1, 3);
  page.hosts[0].host.config.devices[2].out_of_service = "fan";
  page.hosts[1].host.status.service = Service::kDrain;
  page.hosts[2].host.responding = false;
  EXPECT_THAT(text_of(inventory_lines(take_inventory(page))),
              AllOf(HasSubstr("\ngpu:a100 1 2 4 7 5/28 1\n"), HasSubstr("n2 gpu:a100 0 0 2 2 0/8 drained"),
                    HasSubstr("n3 gpu:a100 0 0 1 1 0/4 not responding"),
                    HasSubstr(user_name(0) + " 2 gpu:a100:1,shard:a100:3"), HasSubstr("n1 gpu 2 fan")));
}

TEST(Keys, ASequenceMayComeInPiecesAndAnUnknownOneIsNoKey) {
  std::string typed = "j\x1b[1;5Q\x1b[6";
  EXPECT_THAT(take_keys(typed), ElementsAre(Key::kDown));
  typed += "~\x1bq";
  EXPECT_THAT(take_keys(typed), ElementsAre(Key::kPageDown, Key::kQuit));
  EXPECT_EQ(scrolled(3, Key::kPageUp, 50, 20), 0);
  EXPECT_EQ(scrolled(25, Key::kPageDown, 50, 20), 30);
  EXPECT_EQ(scrolled(0, Key::kEnd, 5, 20), 0);
}

// An hour of a four-hour limit, with 8 CPUs, 16G and 2 GPUs.
JobView ended(JobState state, MemoryScope scope = MemoryScope::kPerNode) {
  const Resources asked{.cpus_per_task = 8, .memory = {.scope = scope}, .devices = {{.kind = "gpu", .count = 2}}};
  const HostShare share{"n1", 1, whole(8), {16384}, {{.kind = "gpu"}, {.index = 1, .kind = "gpu"}}};
  return {.job = {.id = JobId{1},
                  .spec = std::make_shared<JobSpec>(JobSpec{.resources = asked}),
                  .state = state,
                  .start_time = kStart,
                  .end_time = kNow,
                  .time_limit = 4h,
                  .allocation = {share}}};
}

JobUsage sampled(Milliseconds span = 1h, std::int64_t memory = 4000) {
  return {.points = {{.start = kStart, .span = span, .cpu_load = Milli{1950}, .memory = Mebibytes{memory}}},
          .devices = {{.measured = span, .mean_load = Milli{900}}, {.measured = span, .mean_load = Milli{0}}},
          .peak_host_memory = Mebibytes{memory}};
}

Advice advice_on(const JobView& view, const JobUsage& usage, const Ceilings& ceilings = {}) {
  return suggest(std::vector{assess(view, usage, kNow)}, ceilings);
}

TEST(Suggestion, FitsWhatACompletedJobUsedWithHeadroom) {
  EXPECT_THAT(advice_on(ended(JobState::kCompleted), sampled()).flags,
              ElementsAre("--time=01:15:00", "--gpus-per-node=1", "--cpus-per-task=2", "--mem=5G"));
}

TEST(Suggestion, NeverRestsOnWhatWasNotMeasured) {
  JobView view = ended(JobState::kCompleted);
  view.steps = {{.usage = {.user_cpu = 1s, .peak_memory_kib = 1024}}};
  EXPECT_THAT(advice_on(view, {}).flags, ElementsAre("--time=01:15:00"));
  EXPECT_THAT(advice_on(view, sampled(5min)).flags, ElementsAre("--time=01:15:00"));
  JobUsage blind = sampled();
  blind.devices[1].mean_load.reset();
  EXPECT_THAT(advice_on(view, blind).flags, Not(Contains(HasSubstr("gpu"))));
  for (const JobState state : {JobState::kRunning, JobState::kFailed, JobState::kCancelled}) {
    EXPECT_THAT(advice_on(ended(state), sampled()).flags, IsEmpty());
  }
}

TEST(Suggestion, FewerCpusDoNotTakeUnmeasuredMemoryWithThem) {
  JobUsage usage = sampled();
  usage.peak_host_memory.reset();
  EXPECT_THAT(advice_on(ended(JobState::kCompleted, MemoryScope::kPerCpu), usage).flags, Contains("--mem=16G"));
}

TEST(Suggestion, WhatRanOutIsDoubledAsFarAsThePartitionGoes) {
  EXPECT_THAT(advice_on(ended(JobState::kTimeout), sampled()).flags, ElementsAre("--time=08:00:00"));
  EXPECT_THAT(advice_on(ended(JobState::kTimeout), {}, {.time = 6h}).flags, ElementsAre("--time=06:00:00"));
  EXPECT_THAT(advice_on(ended(JobState::kTimeout), {}, {.time = 4h}).notes, ElementsAre(HasSubstr("checkpoints")));
  JobView starved = ended(JobState::kOutOfMemory);
  EXPECT_THAT(advice_on(starved, sampled()).flags, ElementsAre("--mem=32G"));
  EXPECT_THAT(advice_on(starved, {}, {.memory = Mebibytes{20000}}).flags, ElementsAre("--mem=20000M"));
  EXPECT_THAT(advice_on(starved, {}, {.memory = Mebibytes{16384}}).flags, IsEmpty());
  starved.job.state = JobState::kCompleted;
  starved.steps = {{.state = JobState::kOutOfMemory}};
  EXPECT_THAT(advice_on(starved, sampled()).flags, ElementsAre("--mem=32G"));
}

TEST(Suggestion, AnArrayGoesByItsHungriestTask) {
  const JobView task = ended(JobState::kCompleted);
  std::vector runs{assess(task, sampled(), kNow), assess(task, sampled(1h, 8000), kNow)};
  EXPECT_THAT(suggest(runs, {}).flags, Contains("--mem=10G"));
  runs[1].job.state = JobState::kRunning;
  EXPECT_THAT(suggest(runs, {}).flags, Contains("--mem=10G"));
  runs.push_back(assess(task, {}, kNow));
  EXPECT_THAT(suggest(runs, {}).flags, ElementsAre("--time=01:15:00"));
  EXPECT_THAT(text_of(report_lines({.is_array = true, .runs = runs}, false)),
              HasSubstr("Memory on a host 16G 3.9G 7.8G 7.8G 2 tasks"));
}

TEST(Report, ComparesAndChartsWithinEightyColumns) {
  const Lines lines = report_lines(
      {.states = {{JobState::kCompleted, 1}}, .runs = {assess(ended(JobState::kCompleted), sampled(), kNow)}}, false);
  EXPECT_THAT(lines, Each(SizeIs(Le(80))));
  EXPECT_THAT(text_of(lines), AllOf(HasSubstr("Time 04:00:00 01:00:00 25%"), HasSubstr("Devices busy 2.0 0.9 45%"),
                                    HasSubstr("Memory on a device - n/a"), Not(HasSubstr("Device load"))));
}

TEST(Report, AChartTellsAGapFromZero) {
  const std::vector<std::optional<std::int64_t>> values{0, std::nullopt, 50, 100};
  EXPECT_THAT(chart(values, 100, false), ElementsAre("|   #", "|  :#", "|  ##", "+-?--"));
  EXPECT_EQ(chart(values, 100, true)[1], "|  ▄█");
}

std::string history_line(const JobView& view, const Step* step, std::string_view format) {
  const HistoryContext context{.now = kNow};
  const HistoryLayout layout{parse_history_format(format).value(), Parsable::kDelimiterBetween, "|"};
  return std::string(trim(layout.line({.context = &context, .view = &view, .step = step})));
}

TEST(Sacct, ShowsOnlyTheUsageThatTheSumsTell) {
  const JobView view = ended(JobState::kCompleted);
  Step step{.allocation = view.job.allocation,
            .usage = {60s, 0s, 2048, 0, 3 << 20, 1 << 20, 8, 90, Mebibytes{2048}, 12'340},
            .end_time = kNow};
  const std::string_view format = "avediskread,maxdiskwrite,avepages,consumedenergy,tresusageinmax,tresusageouttot";
  EXPECT_EQ(history_line(view, &step, format),
            "3.00M|1.00M|8|12.34K|cpu=00:01:00,energy=12340,fs/disk=3145728,gres/gpumem=2G,gres/gpuutil=90,mem=2M,"
            "pages=8|fs/disk=1048576");
  step.allocation.front().tasks = 2;
  step.usage.gpu_joules.reset();
  EXPECT_EQ(history_line(view, &step, format), "1.50M||4||mem=2M|fs/disk=1048576");
}

TEST(Sacct, CountsIpusAndShardsApartFromGpus) {
  JobView view = ended(JobState::kCompleted);
  const Resources asked{.devices = {{.kind = "ipu", .count = 1}, {.kind = "shard", .count = 3}}};
  view.job.spec = std::make_shared<JobSpec>(JobSpec{.resources = asked});
  view.job.requested.nodes = 2;
  view.job.allocation = {{.devices = {{.kind = "ipu"}, {.kind = "gpu", .shards = 3}}}};
  EXPECT_EQ(history_line(view, nullptr, "alloctres,reqtres"),
            "gres/ipu=1,gres/shard=3,node=1|gres/ipu=2,gres/shard=6,node=2");
}

}  // namespace
}  // namespace muster::cli
