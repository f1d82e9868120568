#include "controller/telemetry.h"

#include <sys/socket.h>

#include <array>

#include "cluster/hosts.h"
#include "cluster/submit.h"
#include "support/sample_cluster.h"
#include "support/scratch_folder.h"

namespace muster::controller {
namespace {

using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;

constexpr TimePoint kStart{Seconds{1'800'000'000}};

Job job_on(std::initializer_list<const char*> hosts) {
  Job job{.id = JobId{1}, .start_time = kStart};
  for (const char* host : hosts)
    job.allocation.push_back({.host = host, .devices = {{.kind = "gpu", .amount = kWhole, .id = "a"}}});
  return job;
}

Sample sample_at(std::int64_t seconds, std::int64_t cpus, std::uint32_t load, std::uint64_t mebibytes = 1) {
  return {.time = kStart + Seconds{seconds},
          .devices = {{.id = "a", .load_percent = load, .memory_used = Mebibytes{load}}},
          .steps = {{.attempt = {JobId{1}}, .cpu_load = whole(cpus), .memory_kib = mebibytes * 1024}}};
}

TEST(UsageSeries, AStoredOneCanGoOnInFewerPoints) {
  const Job job = job_on({"n1"});
  UsageSeries series(job, {});
  for (std::int64_t time = 1; time <= 100; ++time)
    series.add(job.allocation[0], sample_at(time, 2, 50, time == 7 ? 999 : 1), nullptr);
  const JobUsage usage = UsageSeries(job, series.usage(), 40).usage();
  ASSERT_THAT(usage.points, SizeIs(25));
  EXPECT_EQ(usage.points[1].memory, Mebibytes{999});
  EXPECT_EQ(usage.points.back().device_load_percent, 50);
}

TEST(UsageSeries, ALongJobKeepsItsShapeAndItsPeakInFewPoints) {
  const Job job = job_on({"n1"});
  UsageSeries series(job, {});
  constexpr std::int64_t kDay = 86'400;
  for (std::int64_t time = 10; time <= kDay; time += 10)
    series.add(job.allocation[0], sample_at(time, 2, time <= kDay / 4 ? 100 : 0, time == 500 ? 999 : 1), nullptr);
  const JobUsage usage = series.usage();
  EXPECT_THAT(usage.points, SizeIs(testing::AllOf(testing::Ge(60), testing::Le(UsageSeries::kMostPoints))));
  EXPECT_EQ(usage.points.front().device_load_percent, 100);
  EXPECT_EQ(usage.points.front().memory, Mebibytes{999});
  EXPECT_EQ(usage.points.back().device_load_percent, 0);
  EXPECT_EQ(usage.points.back().cpu_load, whole(2));
  EXPECT_EQ(usage.points.back().start + usage.points.back().span, kStart + Seconds{kDay});
  EXPECT_EQ(usage.devices.at(0).mean_load, Milli{250});
  EXPECT_EQ(usage.devices.at(0).measured, Seconds{kDay});
}

TEST(UsageSeries, AddsUpHostsAndAveragesDevices) {
  const Job job = job_on({"n1", "n2"});
  UsageSeries series(job, {});
  series.add(job.allocation[0], sample_at(1, 1, 20, 100), nullptr);
  series.add(job.allocation[1], sample_at(1, 3, 60, 300), nullptr);
  const JobUsage usage = series.usage();
  ASSERT_THAT(usage.points, SizeIs(1));
  EXPECT_EQ(usage.points[0].cpu_load, whole(4));
  EXPECT_EQ(usage.points[0].memory, Mebibytes{400});
  EXPECT_EQ(usage.points[0].device_load_percent, 40);
  EXPECT_EQ(usage.points[0].device_memory, Mebibytes{60});
  EXPECT_EQ(usage.peak_host_memory, Mebibytes{300});
}

TEST(UsageSeries, GoesOnFromWhatWasStoredAndLeavesASilenceAsAGap) {
  const Job job = job_on({"n1"});
  UsageSeries before(job, {});
  before.add(job.allocation[0], sample_at(15, 1, 100), nullptr);
  UsageSeries after(job, before.usage());
  after.add(job.allocation[0], sample_at(100, 1, 0), nullptr);
  after.add(job.allocation[0], sample_at(50, 1, 77), nullptr);  // The clock was set back.
  const JobUsage usage = after.usage();
  ASSERT_THAT(usage.points, SizeIs(30));
  EXPECT_EQ(usage.points[14].device_load_percent, 100);
  EXPECT_EQ(usage.points[15].start, kStart + Seconds{85});
  EXPECT_EQ(usage.devices.at(0).mean_load, Milli{500});
}

TEST(UsageSeries, AReadingThatADeviceLacksStaysAbsent) {
  const Job job = job_on({"n1"});
  UsageSeries series(job, {});
  Sample sample = sample_at(1, 1, 0);
  sample.devices = {{.id = "a"}};
  series.add(job.allocation[0], sample, nullptr);
  EXPECT_FALSE(series.usage().points.at(0).device_load_percent);
  EXPECT_FALSE(series.usage().devices.at(0).mean_load);
  EXPECT_FALSE(series.usage().devices.at(0).peak_memory);
}

class TelemetryTest : public ::testing::Test {
 protected:
  TelemetryTest() {
    for (const char* host : {"n1", "n2"}) {
      std::array<int, 2> ends{};
      EXPECT_EQ(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends.data()), 0);
      agents_.attach(host, wire::FrameStream(Fd(ends[0])));
      far_ends_.emplace_back(ends[1]);
      EXPECT_TRUE(cluster::agent_connected(core(), {.host = host}));
    }
  }

  cluster::Core& core() { return ledger_.core(); }
  bool commit() {
    ledger_.begin_commit();
    return telemetry_.follow(ledger_.end_commit().value().changes);
  }
  void pass(Seconds time) { core().set_time(core().now() + time); }

  AttemptKey start_on_n1() {
    Submit request{.spec = {.work_dir = "/"}, .payload = {.script = "#!/bin/sh"}};
    request.spec.resources.edit().required_hosts = "n1";
    const JobId id = cluster::submit(core(), {.uid = 1001}, std::move(request)).value().job;
    commit();
    return {.job = id};
  }

  void report(const std::string& host, AttemptKey attempt) {
    pass(Seconds{1});
    telemetry_.take(host, {.steps = {{.attempt = attempt, .cpu_load = kWhole}}});
  }

  std::size_t stored_points(AttemptKey attempt) { return ledger_.store().usage(attempt).value().points.size(); }
  JobUsage usage_of(AttemptKey attempt) {
    return telemetry_.usage(attempt).value_or(ledger_.store().usage(attempt).value());
  }

  test::ScratchFolder folder_;
  wire::EventLoop loop_;
  Ledger ledger_ = Ledger::open(store::open_sqlite(":memory:").value(), folder_.path(), test::two_hosts()).value();
  Agents agents_{loop_, {.on_lost = [](const std::string&) {}, .may_send = [] { return true; }}};
  Telemetry telemetry_{ledger_, agents_};
  std::vector<Fd> far_ends_;
};

TEST_F(TelemetryTest, AnEndedJobsUsageCanBeReadAtEveryMomentAndOneNeverSampledStoresNothing) {
  const AttemptKey sampled = start_on_n1();
  const AttemptKey unsampled = start_on_n1();
  report("n1", sampled);
  cluster::agent_reported(core(), "n1", AttemptEnded{.attempt = unsampled});
  EXPECT_FALSE(commit());
  cluster::agent_reported(core(), "n1", AttemptEnded{.attempt = sampled});
  EXPECT_TRUE(commit());
  EXPECT_THAT(usage_of(sampled).points, SizeIs(1));
  EXPECT_FALSE(commit());
  EXPECT_EQ(stored_points(sampled), 1);
  EXPECT_THAT(usage_of(sampled).points, SizeIs(1));
}

TEST_F(TelemetryTest, ARunningJobIsStoredSeldomAndASuccessorGoesOnFromThere) {
  const AttemptKey attempt = start_on_n1();
  int stores = 0;
  for (int second = 0; second < 100; ++second) {
    report("n1", attempt);
    stores += commit() ? 1 : 0;
  }
  EXPECT_LE(stores, 5);
  EXPECT_GE(stored_points(attempt), 50);
  Telemetry successor(ledger_, agents_);
  successor.take("n1", {.steps = {{.attempt = attempt, .cpu_load = kWhole}}});
  EXPECT_GT(successor.usage({attempt})->points.size(), stored_points(attempt));
}

TEST_F(TelemetryTest, AHostSpeaksOnlyOfItsOwnJobsAndDevicesAndWithinBounds) {
  const AttemptKey attempt = start_on_n1();
  core().put_devices({.host = "n2", .records = {{.info = {.id = "port", .kind = "rdma"}}}});
  const DeviceProcess process{.name = std::string(1000, 'x'), .attempt = attempt};
  const DeviceReading wild{.id = "port", .load_percent = 101, .processes = std::vector(5000, process)};
  pass(Seconds{1});
  telemetry_.take("n2", {.cpu_load = Milli{-1}, .devices = {{.id = "other"}, wild, wild}, .steps = {{attempt}}});
  const Sample kept = *telemetry_.live({.hosts = "n2", .with_samples = true})->hosts.at(0).sample;
  EXPECT_EQ(kept.time, core().now());
  EXPECT_FALSE(kept.cpu_load);
  EXPECT_THAT(kept.steps, IsEmpty());
  ASSERT_THAT(kept.devices, SizeIs(1));
  EXPECT_FALSE(kept.devices[0].load_percent);
  EXPECT_THAT(kept.devices[0].processes, SizeIs(4096));
  EXPECT_THAT(kept.devices[0].processes[0].name, SizeIs(64));
  EXPECT_FALSE(kept.devices[0].processes[0].attempt);
  EXPECT_THAT(usage_of(attempt).points, IsEmpty());
}

TEST_F(TelemetryTest, ShowsTheHostsAskedForAndNoSampleOfALostOne) {
  const AttemptKey attempt = start_on_n1();
  report("n1", attempt);
  const GetLive of_job{.job = attempt.job, .with_samples = true};
  const LivePage page = telemetry_.live(of_job).value();
  ASSERT_THAT(page.hosts, SizeIs(1));
  EXPECT_EQ(page.hosts[0].tenants.at(0).uid, 1001);
  EXPECT_TRUE(page.hosts[0].sample);
  agents_.drop("n1", "it is gone");
  EXPECT_FALSE(telemetry_.live(of_job)->hosts.at(0).sample);
  EXPECT_THAT(test::refusal(telemetry_.live({.hosts = "n9"})), HasSubstr("n9"));
}

TEST_F(TelemetryTest, ALargeClusterComesInPagesInHostlistOrder) {
  Config config = test::two_hosts();
  for (int number = 1000; number > 2; --number) {
    config.hosts.push_back(config.hosts.front());
    config.hosts.back().name = "n" + std::to_string(number);
  }
  core().reconfigure(std::move(config));
  GetLive query;
  int pages = 0;
  int hosts = 0;
  for (bool more = true; more; ++pages) {
    const LivePage page = telemetry_.live(query).value();
    for (const LiveHost& live : page.hosts) ASSERT_EQ(live.host.config.name, "n" + std::to_string(++hosts));
    query.after = page.hosts.back().host.config.name;
    more = page.more;
  }
  EXPECT_EQ(hosts, 1000);
  EXPECT_GT(pages, 1);
}

}  // namespace
}  // namespace muster::controller
