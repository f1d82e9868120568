// Random histories of requests and faults, with the core's promises checked after every event.
#include <random>

#include <gmock/gmock.h>
#include <rapidcheck.h>
#include <rapidcheck/gtest.h>

#include "cluster/advance.h"
#include "cluster/hosts.h"
#include "cluster/job_actions.h"
#include "cluster/steps.h"
#include "cluster/submit.h"
#include "cluster/world.h"
#include "scheduler/schedule.h"

namespace muster::test {
namespace {

using namespace std::chrono_literals;

class Chaos {
 public:
  explicit Chaos(std::uint32_t seed) : random_(seed) {}

  World world;
  std::map<JobId, std::uint32_t> accepted;  // Each submission's number of tasks.

  void step() {
    const std::string host = below(2) == 0 ? "n1" : "n2";
    switch (below(16)) {
      case 0: world.pass(Seconds{below(400)}); break;
      case 1: world.finish_stopping(); break;
      case 2: fault(host); break;
      case 3:
      case 4: world.connect(host); break;
      case 5:
        (void)create_step(world.core(), kAdmin,
                          {.job = some_job(), .spec = {.resources = {.tasks = 1}, .exact = true}});
        break;
      case 6:
      case 7:
      case 8: end_something(host); break;
      case 9:
      case 10:
      case 11: (void)world.act(some_job(), some_action()); break;
      default: submit();
    }
    world.settle();
  }

  // Mends every fault, and lets all that can run come to its end.
  void drain() {
    (void)set_host_service(world.core(), kAdmin, {.hosts = "ALL", .service = Service::kUp});
    world.connect("n1");
    world.connect("n2");
    (void)change_jobs(world.core(), kAdmin, {.filter = {.states = {JobState::kSuspended}}, .action = CancelJob{}});
    for (world.settle(); !world.agent("n1").running.empty() || !world.agent("n2").running.empty();
         world.finish_stopping()) {
      for (const auto& [id, job] : std::map(world.history())) {
        if (job.state == JobState::kRunning) world.exit_script(id);
      }
    }
  }

 private:
  std::uint32_t below(std::size_t bound) { return static_cast<std::uint32_t>(random_() % bound); }

  JobRef some_job() {
    JobRef ref{.id = JobId{1 + below(world.history().size() + 1)}};
    if (below(4) == 0) ref.tasks = IndexSet({below(5), below(5)});
    return ref;
  }

  std::string some_dependency() {
    constexpr std::array kKinds{"after", "afterok", "afterany", "afternotok", "aftercorr"};
    return below(5) == 0 ? "singleton" : kKinds.at(below(kKinds.size())) + (":" + format_job_ref({some_job().id}));
  }

  JobAction some_action() {
    const std::vector<JobAction> actions{CancelJob{},
                                         HoldJob{},
                                         ReleaseJob{},
                                         RequeueJob{.hold = below(4) == 0},
                                         SuspendJob{},
                                         ResumeJob{},
                                         PromoteJob{},
                                         EditJob{{{"NumTasks", std::to_string(below(10))}}},
                                         EditJob{{{"Name", std::to_string(below(2))}}},
                                         EditJob{{{"Dependency", some_dependency()}}}};
    return actions[below(actions.size())];
  }

  void submit() {
    Submit request{
        .spec = {.name = std::to_string(below(2)), .requeue = below(4) != 0, .survive_host_loss = below(4) == 0}};
    request.spec.resources = Resources{.min_nodes = below(3),
                                       .cpus_per_task = below(7),
                                       .memory = {MemoryScope::kPerNode, {below(9000)}},
                                       .devices = gpus(below(4), static_cast<DeviceScope>(below(3))),
                                       .exclusive = below(10) == 0};
    if (below(3) == 0) request.spec.resources.edit().partitions = {"debug", "general"};
    if (below(3) == 0) request.spec.time_limit = Seconds{60 + below(600)};
    if (below(3) == 0) request.array = "0-4%" + std::to_string(below(3));
    if (below(3) == 0) request.dependency = some_dependency();
    request.spec.kill_on_invalid_dependency = below(2) == 0;
    const std::uint32_t tasks = request.array.empty() ? 1 : 5;
    if (const Result<JobId> id = world.try_submit(request)) RC_ASSERT(accepted.emplace(*id, tasks).second);
  }

  void end_something(const std::string& host) {
    const std::set<AttemptKey>& running = world.agent(host).running;
    if (running.empty()) return;
    world.end_attempt(host, *std::next(running.begin(), below(running.size())),
                      below(8) == 0 ? AttemptFate::kLost : AttemptFate::kEnded, {.code = static_cast<int>(below(2))});
  }

  void fault(const std::string& host) {
    switch (below(5)) {
      case 0: world.disconnect(host); break;
      case 1: world.reboot(host); break;
      case 2:
        (void)set_host_service(world.core(), kAdmin,
                               {.hosts = host, .service = static_cast<Service>(below(3)), .reason = "x"});
        break;
      default:
        // The controller dies before its commit, or between the commit and its orders.
        end_something(host);
        if (below(2) == 0) world.settle(false);
        world.restart_controller();
    }
  }

  std::mt19937 random_;
};

void check_nothing_is_over_allocated(const ClusterState& state) {
  for (const Host& host : state.inventory.hosts()) {
    Room room = host.whole;
    for (const auto& [id, job] : state.jobs()) {
      const HostShare* share = share_on(job.allocation, host.config.name);
      if (share == nullptr || share->released) continue;
      RC_ASSERT(job.state != JobState::kPending && !has_ended(job.state));
      room.take(*share);
      if (job.suspended_since) room.cpus += share->cpus;
    }
    RC_ASSERT(room == host.free);
    RC_ASSERT(room.cpus.value >= 0 && room.memory.value >= 0 && std::ranges::min(room.devices).value >= 0);
  }
}

void check_every_task_has_one_record(const Chaos& chaos) {
  std::map<JobId, std::uint32_t> tasks;
  std::set<std::pair<JobId, std::uint32_t>> seen;
  for (const auto& [id, job] : chaos.world.history()) {
    tasks[job.submission()] += job.task_count();
    if (!job.array) continue;
    for (const std::uint32_t index : job.array->tasks.indices())
      RC_ASSERT(seen.emplace(job.submission(), index).second);
  }
  RC_ASSERT(tasks == chaos.accepted);
}

void check_the_store_holds_the_whole_state(World& world) {
  const cluster::Core& live = world.core();
  cluster::Core loaded(two_hosts(), world.snapshot(), live.now());
  RC_ASSERT(loaded.relations() == live.relations());
  RC_ASSERT(loaded.state().jobs().size() == live.state().jobs().size());
  for (const auto& [id, job] : live.state().jobs()) {
    RC_ASSERT(loaded.steps_of(id).size() == live.steps_of(id).size());
    if (job.array)
      RC_ASSERT(*loaded.state().find_array(job.submission()) == *live.state().find_array(job.submission()));
  }
  // Looking at every job afresh finds nothing that the incremental updates have missed.
  advance(loaded, cluster::Starts::kWithheld);
  for (const Job& missed : loaded.take_output().changes.jobs) {
    RC_FAIL(display_id(missed) + " still has '" + format_dependencies(live.job(missed.id).dependencies) +
            "' in place of '" + format_dependencies(missed.dependencies) + "'");
  }
}

void check_limits_and_progress(World& world) {
  const ClusterState& state = world.core().state();
  RC_ASSERT(world.repeated_launches() == 0U);
  RC_ASSERT(schedule(state, world.core().now()).starts.empty());
  for (const auto& [id, job] : state.jobs()) {
    if (job.start_time) RC_ASSERT(job.dependencies.verdict() == Verdict::kFulfilled);
    if (!job.array || job.array->throttle == 0) continue;
    RC_ASSERT(state.find_array(job.submission())->running <= job.array->throttle);
  }
}

void check_nothing_leaks(World& world) {
  (void)change_jobs(world.core(), kAdmin, {.action = CancelJob{}});
  world.settle();
  world.finish_stopping();
  world.pass(1h);
  const cluster::Core& core = world.core();
  RC_ASSERT(core.state().jobs().empty() && core.state().queues().empty());
  RC_ASSERT(core.relations() == cluster::Relations{});
  RC_ASSERT(!next_alarm(core));
  RC_ASSERT(world.snapshot().jobs.empty() && world.snapshot().steps.empty());
  for (const Host& host : core.inventory().hosts()) {
    RC_ASSERT(host.free == host.whole && host.jobs.empty() && host.ready);
    RC_ASSERT(world.agent(host.config.name).running.empty() && world.agent(host.config.name).ended.empty());
  }
}

RC_GTEST_PROP(Core, KeepsItsPromisesThroughAnyHistory, ()) {
  Chaos chaos(*rc::gen::noShrink(rc::gen::resize(100, rc::gen::arbitrary<std::uint32_t>())));
  for (int event = 0; event < 80; ++event) {
    chaos.step();
    check_nothing_is_over_allocated(chaos.world.core().state());
    check_every_task_has_one_record(chaos);
    check_the_store_holds_the_whole_state(chaos.world);
    check_limits_and_progress(chaos.world);
  }
  chaos.drain();
  RC_ASSERT(chaos.world.core().state().queues().empty());  // Every eligible job ran in the end.
  check_nothing_leaks(chaos.world);
}

}  // namespace
}  // namespace muster::test
