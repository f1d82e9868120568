#include "past.h"

#include "base/files.h"
#include "base/version.h"
#include "fleet.h"
#include "model/config_file.h"
#include "site.h"
#include "store/records.h"
#include "store/sqlite.h"
#include "store/store.h"
#include "trust/authority.h"

namespace muster::rig {
namespace {

constexpr std::chrono::days kYear{365};

std::string store_of(const wire::Home& home) { return home.state() + "/muster.db"; }

// The hosts have one key between them, so that one port can answer for all.
Result<Member> join(const wire::Home& home, const Network& network, const trust::Authority& authority,
                    const trust::Key& key, std::uint32_t host) {
  const Membership membership{.cluster = "rig",
                              .controller_addresses = network.addresses,
                              .controller_port = network.port,
                              .name = host_name(host),
                              .port = Membership::kUsualPort};
  MUSTER_ASSIGN(const trust::Certificate issued, authority.issue(membership.name, key, current_time() + kYear));
  const wire::Home own = home_of_host(home, host);
  MUSTER_TRY(make_folders(own.trust(), 0700));
  MUSTER_TRY(
      trust::Credentials{.key = key, .certificate = issued, .authority = authority.certificate()}.save(own.trust()));
  MUSTER_TRY(replace_file(own.membership(), format_membership(membership), 0644));
  return Member{.name = membership.name,
                .key = issued.key_fingerprint(),
                .joined = current_time(),
                .certificate_expiry = issued.expiry(),
                .hardware = *passed_checkup().hardware,
                .address = "127.0.0.1",
                .port = membership.port,
                .version = std::string(version())};
}

Result<std::vector<Member>> join_all(const wire::Home& home, std::uint32_t count) {
  std::vector<Member> members;
  MUSTER_ASSIGN(const Config config, load_config(home.config()));
  if (!config.network) return members;
  MUSTER_ASSIGN(const trust::Authority authority, trust::Authority::load(home.trust()));
  MUSTER_ASSIGN(const trust::Key key, trust::Key::generate());
  for (std::uint32_t host = 0; host < count; ++host) {
    MUSTER_ASSIGN(members.emplace_back(), join(home, *config.network, authority, key, host));
  }
  return members;
}

// One job of each user's, to be stored again and again under other ids and times.
struct Pattern {
  Job job;
  Step step;
  std::string waiting;  // The record from before its start, which nothing reads again.
  std::string payload;
};

Pattern pattern_for(std::uint32_t user, const Account& account, std::mt19937_64& random) {
  Submit request = make_submission(user, user, random);
  request.spec.resources.edit().partitions = {"general"};
  request.payload.inheritance = {};
  const HostShare share{.host = host_name(user),
                        .tasks = 1,
                        .cpus = whole(request.spec.resources->cpus_per_task),
                        .memory = request.spec.resources->memory.amount,
                        .released = true};
  const auto spec = std::make_shared<const JobSpec>(request.spec);
  return {
      .job = {.uid = account.uid,
              .gid = account.gid,
              .spec = spec,
              .requested = totals_of({share}),
              .state = JobState::kCompleted,
              .outcome = JobState::kCompleted,
              .time_limit = *request.spec.time_limit,
              .partition = "general",
              .allocation = {share}},
      .step = {.id = StepId::kBatch, .spec = {.name = "batch"}, .allocation = {share}, .state = JobState::kCompleted},
      .waiting = store::Stored<Job>::encode({.spec = spec}),
      .payload = store::Stored<Payload>::encode(request.payload)};
}

Result<> add_ended_job(store::Database& database, Pattern& pattern, std::int64_t id, TimePoint end) {
  auto& [job, step, waiting, payload] = pattern;
  job.id = static_cast<JobId>(id);
  step.attempt = job.key();
  job.start_time = job.eligible_time = step.start_time = job.submit_time = end - job.time_limit / 2;
  job.end_time = step.end_time = end;
  const std::int64_t stored_end = end.time_since_epoch().count();
  MUSTER_TRY(database.run("INSERT INTO jobs VALUES (?, 0, 1, NULL, NULL, ?, ?, ?)",
                          {id, std::int64_t{job.uid}, INT64_MAX, waiting}));
  MUSTER_TRY(database.run("INSERT INTO runs VALUES (?, 0, 1, ?, ?, ?)",
                          {id, std::int64_t{job.uid}, stored_end, store::Stored<Job>::encode(job)}));
  MUSTER_TRY(database.run("INSERT INTO steps VALUES (?, 0, -1, 0, ?)", {id, store::Stored<Step>::encode(step)}));
  MUSTER_TRY(database.run("INSERT INTO submissions VALUES (?, ?)", {id, payload}));
  return database.run("INSERT INTO retired_submissions VALUES (?, ?)", {stored_end, id});
}

}  // namespace

Result<> add_known_hosts(const wire::Home& home, std::uint32_t count) {
  Changes changes;
  MUSTER_ASSIGN(changes.members, join_all(home, count));
  for (std::uint32_t host = 0; host < count; ++host) {
    changes.hosts.push_back({.name = host_name(host), .instance = kInstance});
    HostDevices& known = changes.devices.emplace_back(HostDevices{.host = host_name(host), .instance = kInstance});
    for (DeviceInfo& info : devices_of(host).devices) known.records.push_back({.info = std::move(info)});
  }
  MUSTER_TRY(make_folders(home.state(), 0700));
  MUSTER_ASSIGN(const auto store, store::open_sqlite(store_of(home)));
  return store->commit(changes);
}

// Straight into the tables and with no log, which is several times as fast as the store's own commits.
Result<> add_history(const wire::Home& home, std::uint64_t count, std::span<const Account> users) {
  if (count == 0) return {};
  std::mt19937_64 random(3);
  std::vector<Pattern> patterns;
  for (const Account& user : users)
    patterns.push_back(pattern_for(static_cast<std::uint32_t>(patterns.size()), user, random));
  const auto last = static_cast<std::int64_t>(count);
  const TimePoint first_end = current_time() - kYear - std::chrono::days{1};
  MUSTER_ASSIGN(store::Sqlite database, store::Sqlite::open(store_of(home)));
  MUSTER_TRY(database.run_script("PRAGMA journal_mode = OFF"));
  return database.transaction([&]() -> Result<> {
    for (std::int64_t id = 1; id <= last; ++id) {
      MUSTER_TRY(
          add_ended_job(database, patterns[id % patterns.size()], id, first_end + Milliseconds(kYear) / last * id));
    }
    return database.run("UPDATE counters SET last_job_id = ?", {last});
  });
}

}  // namespace muster::rig
