#include "store/store.h"

#include <array>

#include "base/limits.h"
#include "store/environments.h"
#include "store/present.h"
#include "store/server.h"
#include "store/sqlite.h"
#include "support/sample_cluster.h"
#include "support/scratch_folder.h"

namespace muster::store {
namespace {

using test::refusal;
using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;

Job job(std::uint64_t id, std::optional<std::int64_t> ended_at = {}) {
  Job made{.id = JobId{id}, .spec = std::make_shared<const JobSpec>(JobSpec{.name = "fit"})};
  if (ended_at) {
    made.state = JobState::kCompleted;
    made.end_time = TimePoint(Seconds{*ended_at});
  }
  return made;
}

Job task(std::uint64_t id, std::uint64_t array, std::string_view indices) {
  Job made = job(id);
  made.array = ArrayTasks{.array_id = JobId{array}, .tasks = *IndexSet::parse(indices)};
  return made;
}

std::pair<JobId, Payload> payload(std::uint64_t id) {
  return {JobId{id}, {.script = "#!/bin/sh", .inheritance = {.environment = {"TOKEN=secret"}}}};
}

class StoreTest : public ::testing::TestWithParam<std::string_view> {
 protected:
  StoreTest() {
    if (GetParam() != "PostgreSQL") return;
    test::Server::shared().empty();
    config_.postgresql = test::Server::shared().target();
    epoch_ = open_lease(config_, folder_.path()).value()->try_take({}, Seconds{0}).value().value();
  }

  Store& reopen(bool may_lag = GetParam() == "SQLiteWithJournal") {
    store_.reset();
    store_ = open_store(config_, folder_.path(), epoch_).value();
    if (may_lag) store_->allow_lag();
    return *store_;
  }

  Result<std::int64_t> ask(std::string_view query) const {
    if (config_.postgresql.empty()) return Sqlite::open(folder_ / "muster.db")->integer(query);
    return test::Server::shared().session().integer(query);
  }

  // "id.attempt" of each row.
  std::vector<std::string> scan(const ListHistory& query) {
    std::vector<std::string> rows;
    const auto take = [&](const Job& found) -> Result<> {
      rows.push_back(format_job_ref({found.id}) + "." + std::to_string(found.attempt));
      return {};
    };
    EXPECT_TRUE(reopen().scan(query, {.wants = [](JobId) { return true; }, .take = take}));
    return rows;
  }

 private:
  test::ScratchFolder folder_;
  Config config_;
  Epoch epoch_{};
  std::unique_ptr<Store> store_;
};

INSTANTIATE_TEST_SUITE_P(On, StoreTest, ::testing::Values("SQLite", "SQLiteWithJournal", "PostgreSQL"),
                         [](const auto& each) { return std::string(each.param); });

TEST_P(StoreTest, LoadsEachLiveJobOnceWhereverAPageEnds) {
  std::vector<JobId> live;
  std::uint64_t id = 0;
  for (const std::int64_t count : {(2 * kSubmissionsOfAPage), std::int64_t{1}}) {
    Changes changes;
    for (std::int64_t i = 0; i < count; ++i) {
      changes.payloads.push_back(payload(++id));
      const bool is_array = id % 2 == 0;
      changes.jobs.push_back(is_array ? task(id, id, "1-9") : job(id));
      if (is_array) changes.jobs.push_back(task(1'000'000 + id, id, "0"));
    }
    for (const Job& each : changes.jobs) live.push_back(each.id);
    ASSERT_TRUE(reopen().commit(changes));

    const Snapshot snapshot = reopen().load().value();
    std::vector<JobId> loaded(snapshot.jobs.size());
    std::ranges::transform(snapshot.jobs, loaded.begin(), &Job::id);
    std::ranges::sort(loaded);
    std::ranges::sort(live);
    EXPECT_EQ(loaded, live);
    EXPECT_TRUE(snapshot.jobs.back().elastic.is_shared_with({})) << "a rigid job keeps no memory for that";
  }
}

TEST_P(StoreTest, GivesBackWhatWasCommitted) {
  Job running = job(1);
  running.state = JobState::kRunning;
  const Step batch{.attempt = running.key(), .id = StepId::kBatch, .state = JobState::kRunning};
  const Step ended{.attempt = running.key(), .state = JobState::kFailed};
  ASSERT_TRUE(reopen().commit({.last_job_id = JobId{3},
                               .payloads = {payload(1), payload(2)},
                               .jobs = {running, task(2, 2, "1-9"), task(3, 2, "0")},
                               .steps = {ended, batch},
                               .hosts = {{.name = "n1", .service = Service::kDrain, .reason = "fan"}}}));
  const Snapshot snapshot = reopen().load().value();
  EXPECT_EQ(snapshot.last_job_id, JobId{3});
  ASSERT_THAT(snapshot.jobs, SizeIs(3));
  EXPECT_EQ(snapshot.jobs[1].spec, snapshot.jobs[2].spec);
  ASSERT_THAT(snapshot.steps, SizeIs(1));
  EXPECT_EQ(snapshot.hosts.at(0).reason, "fan");
  std::vector<StepId> steps;
  ASSERT_TRUE(reopen().scan_steps({.attempt = running.key(), .from = StepId::kBatch}, [&](const Step& step) {
    steps.push_back(step.id);
    return true;
  }));
  EXPECT_THAT(steps, ElementsAre(StepId::kBatch, StepId{0}));
  EXPECT_THAT(*reopen().submission_of(JobId{3}), SizeIs(2));
  EXPECT_THAT(reopen().payload(JobId{1})->inheritance.environment.unpack(), ElementsAre("TOKEN=secret"));
}

TEST_P(StoreTest, ARetiredJobKeepsItsHistoryAndScriptButNotItsEnvironment) {
  ASSERT_TRUE(reopen().commit({.payloads = {payload(1)}, .jobs = {job(1, 100)}, .retired = {JobId{1}}}));
  EXPECT_THAT(reopen().load()->jobs, IsEmpty());
  EXPECT_THAT(scan({}), ElementsAre("1.0"));
  EXPECT_EQ(reopen().payload(JobId{1})->script, "#!/bin/sh");
  EXPECT_THAT(reopen().payload(JobId{1})->inheritance.environment.unpack(), IsEmpty());
}

TEST_P(StoreTest, SubmissionsShareAnEnvironmentWhichGoesWithTheLastOfThem) {
  Store* store = &reopen();
  const auto environment_of = [&](std::uint64_t id) {
    return store->payload(JobId{id})->inheritance.environment.unpack();
  };
  auto other = payload(3);
  other.second.inheritance.environment = {"TOKEN=other"};
  ASSERT_TRUE(store->commit({.payloads = {payload(1), payload(2), other}}));
  const Changes in_halves{.payloads = {payload(4)}, .retired = {JobId{1}, JobId{2}}};
  ASSERT_TRUE((store->start_commit(in_halves) && store->finish_commit()) || store->commit(in_halves));
  ASSERT_TRUE(store->commit({.retired = {JobId{2}}}));
  EXPECT_THAT(environment_of(2), IsEmpty());
  EXPECT_THAT(environment_of(3), ElementsAre("TOKEN=other"));
  EXPECT_THAT(environment_of(4), ElementsAre("TOKEN=secret"));
  EXPECT_EQ(ask("SELECT count(*) FROM environments"), 2);

  ASSERT_TRUE(store->commit({.retired = {JobId{4}}}));
  ASSERT_TRUE(store->commit({.payloads = {payload(5), payload(6)}}));
  store = &reopen();
  ASSERT_TRUE(store->commit({.retired = {JobId{3}, JobId{6}}}));
  EXPECT_THAT(environment_of(5), ElementsAre("TOKEN=secret"));
  ASSERT_TRUE(store->commit({.retired = {JobId{5}}}));
  EXPECT_THAT(environment_of(5), IsEmpty());
  EXPECT_EQ(ask("SELECT count(*) FROM (SELECT id FROM environments UNION SELECT id FROM environment_uses) AS ids"), 0);
}

TEST_P(StoreTest, AnEnvironmentThatIsNoLongerRememberedIsStoredAgain) {
  Store& store = reopen();
  auto large = payload(2);
  large.second.inheritance.environment = {std::string(Environments::kMostRememberedBytes, 'x')};
  ASSERT_TRUE(store.commit({.payloads = {payload(1), large, payload(3)}, .retired = {JobId{1}, JobId{2}}}));
  EXPECT_THAT(store.payload(JobId{3})->inheritance.environment.unpack(), ElementsAre("TOKEN=secret"));
  EXPECT_EQ(ask("SELECT max(id) FROM environments"), 3);
}

TEST_P(StoreTest, ErasesOnlySubmissionsThatAreRetiredAndWhollyOld) {
  Job early_task = task(5, 4, "0");
  Job late_task = task(4, 4, "1");
  early_task.end_time = TimePoint(Seconds{100});
  late_task.end_time = TimePoint(Seconds{300});
  ASSERT_TRUE(reopen().commit({.payloads = {payload(1), payload(2), payload(3), payload(4)},
                               .jobs = {job(1, 100), job(2, 100), job(3, 300), late_task, early_task},
                               .retired = {JobId{1}, JobId{3}, JobId{4}}}));
  EXPECT_EQ(reopen().erase_history(TimePoint(Seconds{200}), [] { return true; }), false);
  EXPECT_THAT(scan({}), ElementsAre("2.0", "3.0", "4.0", "5.0"));
  EXPECT_FALSE(reopen().payload(JobId{1}));
  EXPECT_TRUE(reopen().payload(JobId{4}));
}

TEST_P(StoreTest, KeepsAnAttemptsLatestUsageForAsLongAsItsJob) {
  const AttemptKey attempt{.job = JobId{1}};
  const JobUsage usage{.attempt = attempt, .points = {{.cpu_load = Milli{0}}, {.memory = Mebibytes{5}}}};
  ASSERT_TRUE(reopen().commit({.payloads = {payload(1)}, .jobs = {job(1)}, .usage = {{.attempt = attempt}}}));
  ASSERT_TRUE(reopen().commit({.jobs = {job(1, 100)}, .retired = {JobId{1}}, .usage = {usage}}));
  const JobUsage stored = reopen().usage(attempt).value();
  ASSERT_THAT(stored.points, SizeIs(2));
  EXPECT_EQ(stored.points[0].cpu_load, Milli{0});
  EXPECT_FALSE(stored.points[1].cpu_load);
  EXPECT_THAT(reopen().usage({.job = JobId{1}, .attempt = 1})->points, IsEmpty());

  ASSERT_TRUE(reopen().erase_history(TimePoint(Seconds{200}), [] { return true; }));
  ASSERT_TRUE(reopen().commit({.usage = {usage}}));
  EXPECT_EQ(ask("SELECT count(*) FROM usage"), 0);
}

TEST_P(StoreTest, ErasesALargeSubmissionInPiecesWithItsOwnRecordLast) {
  Changes changes{.payloads = {payload(1)}, .jobs = {task(1, 1, "1"), task(2, 1, "0")}, .retired = {JobId{1}}};
  for (Job& ended : changes.jobs) ended.end_time = TimePoint(Seconds{100});
  for (std::uint32_t id = 0; id < 300; ++id) changes.steps.push_back({.attempt = {JobId{2}}, .id = StepId{id}});
  ASSERT_TRUE(reopen().commit(changes));
  const auto erase_piece = [&] {
    return reopen().erase_history(TimePoint(Seconds{200}), [] { return false; }).value();
  };
  EXPECT_TRUE(erase_piece());
  EXPECT_THAT(scan({}), ElementsAre("1.0", "2.0"));
  EXPECT_TRUE(erase_piece());
  EXPECT_THAT(scan({}), ElementsAre("1.0"));
  EXPECT_TRUE(erase_piece());
  EXPECT_FALSE(erase_piece());
  EXPECT_EQ(ask("SELECT count(*) FROM (SELECT id FROM jobs UNION SELECT job FROM steps UNION SELECT id FROM "
                "submissions) AS ids"),
            0);
}

TEST_P(StoreTest, AFailedCommitLeavesNothingBehind) {
  Store& store = reopen(false);  // A journal would take it: see WriteBehindTest.
  EXPECT_FALSE(store.commit({.last_job_id = JobId{1}, .payloads = {payload(1), payload(1)}}));
  EXPECT_EQ(store.load()->last_job_id, JobId{});
  EXPECT_TRUE(store.commit({.payloads = {payload(1)}}));
  EXPECT_THAT(store.payload(JobId{1})->inheritance.environment.unpack(), ElementsAre("TOKEN=secret"));
}

TEST_P(StoreTest, ScansByTimeIdAndAttempt) {
  Job second_attempt = job(2, 300);
  second_attempt.attempt = 1;
  ASSERT_TRUE(
      reopen().commit({.earlier_attempts = {job(2, 200)},
                       .jobs = {job(1, 100), second_attempt, task(3, 3, "2-9"), task(4, 3, "0"), task(5, 3, "1")}}));
  EXPECT_THAT(scan({.from = TimePoint(Seconds{150})}), ElementsAre("2.1", "3.0", "4.0", "5.0"));
  EXPECT_THAT(scan({.after = JobId{4}}), ElementsAre("5.0"));
  EXPECT_THAT(scan({.filter = {.jobs = {{JobId{2}}}}, .with_earlier_attempts = true}), ElementsAre("2.0", "2.1"));
  EXPECT_THAT(scan({.filter = {.jobs = {{JobId{3}, IndexSet(1)}}}}), ElementsAre("3.0", "5.0"));
  EXPECT_THAT(scan({.filter = {.users = {7}}}), IsEmpty());
}

TEST_P(StoreTest, AJobThatHasStartedIsReadAsItIsNowWhetherOrNotItWasStoredWhileItWaited) {
  const auto started = [](Job made) {
    made.start_time = TimePoint(Seconds{50});
    return made;
  };
  const auto has_started = Field(&Job::start_time, TimePoint(Seconds{50}));
  ASSERT_TRUE(reopen().commit({.payloads = {payload(1), payload(2), payload(3)}, .jobs = {job(1), job(3)}}));
  ASSERT_TRUE(reopen().commit({.jobs = {started(job(1)), started(job(2)), started(job(3))}}));
  EXPECT_THAT(reopen().load()->jobs, ElementsAre(has_started, has_started, has_started));

  Job again = job(3);
  again.attempt = 1;
  ASSERT_TRUE(reopen().commit(
      {.earlier_attempts = {started(job(3, 60))}, .jobs = {started(job(1, 100)), started(job(2, 300)), again}}));
  ASSERT_TRUE(reopen().commit({.retired = {JobId{1}, JobId{2}}}));
  EXPECT_THAT(reopen().load()->jobs, ElementsAre(Field(&Job::attempt, 1)));
  EXPECT_THAT(reopen().submission_of(JobId{1}).value(), ElementsAre(Field(&Job::state, JobState::kCompleted)));
  EXPECT_THAT(scan({.with_earlier_attempts = true}), ElementsAre("1.0", "2.0", "3.0", "3.1"));
  EXPECT_THAT(scan({.from = TimePoint(Seconds{200})}), ElementsAre("2.0", "3.1"));

  EXPECT_EQ(reopen().erase_history(TimePoint(Seconds{200}), [] { return true; }), false);
  EXPECT_THAT(scan({}), ElementsAre("2.0", "3.1"));
  EXPECT_EQ(ask("SELECT count(*) FROM runs WHERE id = 1"), 0);
}

TEST_P(StoreTest, KeepsAnyBytesInKeysAndRecords) {
  const std::string odd("a\0\xff'?$1\\", 8);
  const std::string script = odd + std::string(limits::kScriptBytes, '\xfe');
  ASSERT_TRUE(reopen().commit({.payloads = {{JobId{1}, {.script = script}}},
                               .past_usage = {{.account = odd}, {.account = ""}},
                               .submission_keys = {{.key = odd, .job = JobId{1}}}}));
  EXPECT_TRUE(reopen().payload(JobId{1})->script == script);
  EXPECT_EQ(reopen().load()->past_usage.at(1).account, odd);
  EXPECT_EQ(reopen().find_submission(0, odd).value().value().job, JobId{1});
  EXPECT_FALSE(reopen().find_submission(0, "a").value());
}

TEST_P(StoreTest, ALaterRecordReplacesTheEarlierOne) {
  const CredentialName key{.id = "laptop"};
  for (const std::string text : {"first", "second"}) {
    ASSERT_TRUE(reopen().commit({.hosts = {{.name = "n1", .reason = "zeroth"}, {.name = "n1", .reason = text}},
                                 .partitions = {{.name = "p"}},
                                 .members = {{.name = "n1"}},
                                 .invitations = {{.digest = "d"}},
                                 .checkups = {{.host = "n1"}},
                                 .devices = {{.host = "n1"}},
                                 .past_usage = {{.account = "lab"}},
                                 .petitions = {{.id = 1}},
                                 .reservations = {{.name = "r"}},
                                 .submission_keys = {{.key = "k", .fingerprint = text}},
                                 .credentials = {{.name = key, .label = text}}}));
  }
  Snapshot kept = reopen().load().value();
  EXPECT_THAT((std::array{kept.hosts.size(), kept.partitions.size(), kept.members.size(), kept.invitations.size(),
                          kept.checkups.size(), kept.devices.size(), kept.past_usage.size(), kept.petitions.size(),
                          kept.reservations.size(), kept.credentials.size()}),
              ::testing::Each(1));
  EXPECT_EQ(kept.hosts.at(0).reason, "second");
  EXPECT_EQ(kept.credentials.at(0).label, "second");
  EXPECT_EQ(reopen().find_submission(0, "k").value().value().fingerprint, "second");

  ASSERT_TRUE(reopen().commit(
      {.forgotten_invitations = {"d"}, .forgotten_reservations = {"r"}, .forgotten_credentials = {key}}));
  kept = reopen().load().value();
  EXPECT_EQ(kept.invitations.size() + kept.reservations.size() + kept.credentials.size(), 0);
}

TEST_P(StoreTest, NumbersTheAuditLogAndRevisesNotices) {
  ASSERT_TRUE(reopen().commit({.audit = {{.action = "a"}, {.action = "b"}}, .notices = {{.serial = 7}, {}, {}}}));
  std::vector<std::string> later;
  ASSERT_TRUE(reopen().scan_audit(1, std::nullopt, [&](const AuditEntry& entry) {
    later.push_back(std::to_string(entry.serial) + entry.action);
    return true;
  }));
  EXPECT_THAT(later, ElementsAre("2b"));
  ASSERT_TRUE(reopen().revise_notices(std::array{Notice{.serial = 7}}, std::array<std::uint64_t, 1>{8}));
  EXPECT_THAT(reopen().notices().value(), ElementsAre(Field(&Notice::serial, 7), Field(&Notice::serial, 9)));
}

TEST_P(StoreTest, ALongScanMayLookOtherThingsUpAndMayEndEarly) {
  Changes changes;
  for (std::uint64_t id = 1; id <= 3000; ++id) {
    changes.payloads.push_back(payload(id));
    changes.jobs.push_back(job(id));
    changes.jobs.back().state = JobState::kRunning;
    changes.steps.push_back({.attempt = {JobId{id}}, .id = StepId::kBatch, .state = JobState::kRunning});
  }
  for (std::uint32_t id = 0; id < 200; ++id)
    changes.steps.push_back({.attempt = {JobId{100}}, .id = StepId{id}, .state = JobState::kCompleted});
  Store& store = reopen();
  ASSERT_TRUE(store.commit(changes));
  EXPECT_EQ(store.load()->jobs.size(), 3000);
  EXPECT_EQ(store.load()->steps.size(), 3000);

  int steps = 0;
  const HistoryReader first_300{.wants = [](JobId id) { return id <= JobId{300}; },
                                .take =
                                    [&](const Job& found) {
                                      return store.scan_steps({.attempt = found.key(), .from = StepId::kBatch},
                                                              [&](const Step&) { return ++steps > 0; });
                                    }};
  ASSERT_TRUE(store.scan({}, first_300));
  EXPECT_EQ(steps, 500);

  std::vector<JobId> newest;
  ASSERT_TRUE(store.scan_back({}, JobId{2000},
                              {.wants = [&](JobId) { return newest.size() < 2; },
                               .take = [&](const Job& found) -> Result<> {
                                 newest.push_back(found.id);
                                 return {};
                               }}));
  EXPECT_THAT(newest, ElementsAre(JobId{1999}, JobId{1998}));
  EXPECT_THAT(refusal(store.scan({}, {.wants = first_300.wants,
                                      .take = [](const Job&) -> Result<> { return fail(Errc::kSystem, "enough"); }})),
              HasSubstr("enough"));
  EXPECT_TRUE(store.commit({.jobs = {job(1, 100)}}));
}

}  // namespace
}  // namespace muster::store
