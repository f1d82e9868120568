#include "faults/simulation.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "base/system.h"
#include "faults/shells.h"
#include "faults/storm.h"
#include "faults/users.h"
#include "faults/workload.h"

namespace muster::faults {
namespace {

using std::chrono::minutes;

constexpr minutes kStormLength{3};
constexpr minutes kLongestStandstill{6};  // More than any fault, job and wait that can be left over, end to end.
constexpr minutes kLongestRecovery{60};

class Simulation {
 public:
  Simulation(World& world, Config config, std::unique_ptr<store::Store> store, const std::string& folder)
      : world_(world),
        config_(std::move(config)),
        referee_(world, config_),
        network_(world),
        database_(world, referee_, network_, std::move(store)),
        controllers_(world, referee_, network_, database_, config_, folder),
        storm_(world, config_, network_, database_, controllers_, hosts_),
        users_(world, referee_, controllers_, database_),
        shells_(world, referee_, controllers_, config_.settings.host_lost_wait) {
    for (const HostConfig& host : config_.hosts)
      hosts_.emplace_back(world, referee_, network_, controllers_, host.name, folder);
  }

  void run() {
    keep_users_busy();
    world_.run_for(kStormLength);
    world_.stormy = false;
    world_.trace("the faults stop");
    await_rest();
    users_.submit(job_for_whole_cluster(config_));
    await_rest();
    if (!world_.outcome().breach) check_store();
    shut_down();
  }

 private:
  // Sometimes several at once, so that they share a commit.
  void keep_users_busy() {
    if (!world_.stormy) return;
    world_.dice.one_in(10) ? shells_.open() : users_.act();
    const Milliseconds pause = world_.dice.one_in(3) ? Milliseconds{} : world_.dice.between({}, Seconds{10});
    world_.after(pause, [this] { keep_users_busy(); });
  }

  [[nodiscard]] std::optional<std::string> unfinished() {
    if (users_.are_waiting()) return "a command has no answer";
    if (shells_.are_open()) return "an salloc has not ended";
    if (std::optional<std::string> work = referee_.unfinished()) return work;
    for (ComputeHost& host : hosts_) {
      const std::vector<AttemptKey> kept = host.machine().recorded_attempts();
      if (!kept.empty()) return fmt::format("{} keeps the record of {}", host.machine().name(), label(kept.front()));
    }
    return std::nullopt;
  }

  void await_rest() {
    const TimePoint since = world_.now();
    while (!world_.outcome().breach) {
      const std::optional<std::string> left = unfinished();
      if (!left) return;
      const bool stands_still = world_.now() > std::max(since, referee_.last_progress()) + kLongestStandstill;
      if (stands_still || world_.now() > since + kLongestRecovery) world_.breach(Promise::kResumes, *left);
      // A host whose epilog may be unfinished is drained, and waits for an admin.
      if (referee_.has_drained_host() && !users_.are_waiting()) users_.resume_hosts();
      world_.run_for(Seconds{5});
    }
  }

  // The referee has seen the changes go in. This is what comes out.
  void check_store() {
    for (const auto& [id, job] : referee_.jobs()) {
      const std::vector<Job> records =
          database_.contents().submission_of(job.submission()).value_or(std::vector<Job>{});
      const auto found = std::ranges::find(records, job.key(), &Job::key);
      if (found == records.end() || found->state != job.state || found->exit != job.exit)
        world_.breach(Promise::kStored, fmt::format("the store has lost the end of {}", label(job.key())));
    }
  }

  // Connections must go before the processes at their ends.
  void shut_down() {
    users_.leave();
    shells_.leave();
    for (ComputeHost& host : hosts_) host.shut_down();
    controllers_.shut_down();
    world_.drop_handlers();
  }

  World& world_;
  Config config_;
  Referee referee_;
  Network network_;
  Database database_;
  Controllers controllers_;
  std::deque<ComputeHost> hosts_;
  Storm storm_;
  Users users_;
  Shells shells_;
};

}  // namespace

Result<Outcome> simulate(const Scenario& scenario) {
  World world(scenario);
  MUSTER_ASSIGN(Config config, random_cluster(world.dice));
  MUSTER_ASSIGN(auto store, store::open_sqlite(":memory:"));
  // For the daemons' locks, sockets and epochs.
  std::string folder = fmt::format("{}/muster-faults-XXXXXX", environment_value("TMPDIR").value_or("/tmp"));
  if (::mkdtemp(folder.data()) == nullptr) return fail_errno("cannot make a folder for the daemons", "set TMPDIR");
  Simulation(world, std::move(config), std::move(store), folder).run();
  std::error_code ignored;
  std::filesystem::remove_all(folder, ignored);
  return world.outcome();
}

std::string explain_breach(const Scenario& scenario, const Outcome& outcome) {
  const std::string bug = scenario.bug == Bug::kNone ? "" : fmt::format(" --plant={}", name_of(scenario.bug));
  return fmt::format("Run {} breaks the promise \"{}\": {}, {} s in.\nTo replay it: bench/faults --replay={}{}",
                     scenario.seed, name_of(outcome.breach->promise), outcome.breach->detail,
                     std::chrono::floor<Seconds>(outcome.length).count(), scenario.seed, bug);
}

}  // namespace muster::faults
