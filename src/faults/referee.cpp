#include "faults/referee.h"

#include <algorithm>

namespace muster::faults {
namespace {

constexpr Seconds kSilenceNoticed{10};

bool holds_share(const Job& job, const std::string& host) {
  const HostShare* share = share_on(job.allocation, host);
  return share != nullptr && !share->released;
}

std::string text_of(ExitStatus exit) { return fmt::format("{}:{}", exit.code, exit.signal); }

void count_start(World& world, const Job& job) {
  if (job.array) world.count(Event::kArrayTask);
  if (!job.dependencies.conditions.empty()) world.count(Event::kDependent);
  if (job.allocation.size() > 1) world.count(Event::kMultiHost);
  if (totals_of(job.allocation).gpus > 0) world.count(Event::kWithGpus);
}

void count_end(World& world, const Job& job) {
  if (job.cancelled_by) world.count(Event::kCancel);
  if (job.state == JobState::kRequeued) world.count(Event::kRequeue);
  if (job.end_reason == Reason::kTimeLimit) world.count(Event::kTimeLimit);
  if (job.end_reason == Reason::kPreempted) world.count(Event::kPreemption);
  if (job.end_reason == Reason::kResized) world.count(Event::kResize);
}

}  // namespace

void Referee::committed(const std::string& controller, const Changes& changes) {
  if (!leader_.empty() && leader_ != controller)
    world_.breach(Promise::kDeposed, fmt::format("{} commits after {} has taken the lease", controller, leader_));
  check_ids(changes);
  for (const HostStatus& status : changes.hosts) hosts_[status.name].stored = status;
  for (const Job& job : changes.earlier_attempts) follow(controller, job);
  for (const Job& job : changes.jobs) {
    follow(controller, job);
    jobs_[job.id] = job;
    under_way_.erase(job.id);
    if (job.start_time && !has_ended(job.state)) under_way_.insert(job.id);
  }
  for (const Step& step : changes.steps) follow(step);
  for (const HostConfig& host : config_.hosts) {
    check_room(host);
    check_not_awaited_too_long(controller, host.name);
  }
}

void Referee::check_ids(const Changes& changes) {
  for (const Job& job : changes.jobs) {
    const auto earlier = jobs_.find(job.id);
    if (earlier != jobs_.end() && earlier->second.spec->name != job.spec->name) {
      world_.breach(Promise::kIdsOnce,
                    fmt::format("job {} was {}, and is now {}", job.id, earlier->second.spec->name, job.spec->name));
    }
    const JobId first = submissions_.try_emplace(job.spec->name, job.submission()).first->second;
    if (first != job.submission())
      world_.breach(Promise::kOneJob, fmt::format("{} is job {} and job {}", job.spec->name, first, job.submission()));
  }
}

void Referee::follow(const std::string& controller, const Job& job) {
  AttemptFacts& facts = attempts_[job.key()];
  const Job before = std::exchange(facts.stored, job);
  world_.trace("stores {} ({}) as {}, reason {}, exit {}, on {}", label(job.key()), job.spec->name, name_of(job.state),
               name_of(job.end_reason), text_of(job.exit), hostlist_of(job.allocation));
  if (job.start_time && !before.start_time) check_start(controller, job, facts);
  for (const HostShare& share : job.allocation) {
    if (share.released && holds_share(before, share.host)) check_release(controller, share.host, job.key());
  }
  if (has_ended(job.state) && !has_ended(before.state)) check_end(job, facts);
}

// A controller that was itself held up does not blame its hosts.
Milliseconds Referee::silence_of(const std::string& host, const std::string& controller) {
  return world_.now() - std::max({hosts_[host].contacts[controller].last_word, loaded_[controller], last_thaw_});
}

void Referee::check_not_awaited_too_long(const std::string& controller, const std::string& host) {
  const Milliseconds silence = silence_of(host, controller);
  if (silence <= kSilenceNoticed + config_.settings.host_lost_wait) return;
  for (const JobId id : under_way_) {
    if (holds_share(jobs_.at(id), host))
      world_.breach(Promise::kLossNoticed,
                    fmt::format("job {} still waits for {}, silent for {} ms", id, host, silence.count()));
  }
}

void Referee::check_start(const std::string& controller, const Job& job, AttemptFacts& facts) {
  count_start(world_, job);
  for (const HostShare& share : job.allocation) {
    HostFacts& host = hosts_[share.host];
    if (!host.instance.empty() && host.instance != host.stored.instance) facts.mishap = true;
    const Milliseconds silence = silence_of(share.host, controller);
    if (silence <= kSilenceNoticed) continue;
    world_.breach(Promise::kLossNoticed, fmt::format("{} starts on {}, which has been silent for {} ms",
                                                     label(job.key()), share.host, silence.count()));
  }
}

void Referee::check_release(const std::string& controller, const std::string& host, AttemptKey key) {
  HostFacts& facts = hosts_[host];
  const Milliseconds silence = world_.now() - std::max(facts.contacts[controller].last_report, loaded_[controller]);
  if (silence >= config_.settings.host_lost_wait) {
    world_.count(Event::kGivenUp);
    attempts_[key].mishap = true;
  } else if (facts.running.contains(key)) {
    world_.breach(Promise::kPatience, fmt::format("{} is given up while it runs on {}, after {} ms of silence",
                                                  label(key), host, silence.count()));
  }
}

void Referee::check_end(const Job& job, const AttemptFacts& facts) {
  count_end(world_, job);
  last_progress_ = world_.now();
  const std::string name = label(job.key());
  const std::optional<ScriptEnd>& script = facts.script;
  if (job.cancelled_by && job.cancelled_by != job.uid && job.cancelled_by != 0)
    world_.breach(Promise::kPrivate, fmt::format("user {} has cancelled {}", *job.cancelled_by, name));

  const bool has_result = job.state == JobState::kCompleted || job.state == JobState::kFailed;
  if (has_result && !script) world_.breach(Promise::kExitCodes, name + " has a result, but its script never ended");
  // The status of an salloc's command counts only if it reaches the controller before another end.
  const bool is_batch = job.spec->kind == JobKind::kBatch;
  if (script && (has_result || (is_batch && !facts.mishap)) && job.exit != script->exit) {
    world_.breach(Promise::kExitCodes, fmt::format("{} ended with {}, and is stored with {}", name,
                                                   text_of(script->exit), text_of(job.exit)));
  }
  if (facts.mishap) return;

  // An elastic job whose script fails is taken to have missed a host, if one of them has nothing of it.
  const bool is_elastic = job.spec->resources->elasticity.has_value();
  if (job.end_reason == Reason::kNodeDown && !(is_elastic && script && script->by_itself))
    world_.breach(Promise::kPatience, name + " is lost, though its hosts and supervisors were not");
  if (job.state == JobState::kTimeout && is_batch && !is_elastic && script && script->by_itself &&
      script->time < *job.start_time + job.time_limit) {
    world_.breach(Promise::kExitCodes, name + " ended in time, and is stored as TIMEOUT");
  }
}

void Referee::follow(const Step& step) {
  if (!has_ended(step.state)) {
    running_steps_.emplace(step.attempt, step.id);
    return;
  }
  running_steps_.erase({step.attempt, step.id});
  if (step.id == StepId::kBatch || (step.state != JobState::kCompleted && step.state != JobState::kFailed)) return;
  world_.count(Event::kStep);
  if (step.exit == exit_of(step.spec)) return;
  world_.breach(Promise::kExitCodes, fmt::format("step {} of {} ended with {}, and is stored with {}", step.id,
                                                 label(step.attempt), text_of(exit_of(step.spec)), text_of(step.exit)));
}

void Referee::check_room(const HostConfig& host) {
  Milli cpus;
  Mebibytes memory;
  std::vector<Milli> devices(host.devices.size());
  for (const JobId id : under_way_) {
    const Job& job = jobs_.at(id);
    if (!holds_share(job, host.name)) continue;
    const HostShare& share = *share_on(job.allocation, host.name);
    cpus += share.cpus;
    memory += share.memory;
    for (const DeviceShare& device : share.devices) devices.at(device.index) += device.amount;
  }
  if (cpus > host.cpus || memory > host.memory)
    world_.breach(Promise::kRoom, fmt::format("jobs hold more CPUs or memory than {} has", host.name));
  if (std::ranges::any_of(devices, [](Milli held) { return held > kWhole; }))
    world_.breach(Promise::kRoom, fmt::format("two jobs hold one GPU of {}", host.name));
}

bool Referee::holds(AttemptKey key, const std::string& host) const {
  const auto found = attempts_.find(key);
  return found != attempts_.end() && holds_share(found->second.stored, host);
}

// Within its term, one whose lease has lapsed early cannot know.
void Referee::gives_orders(const std::string& controller) {
  if (!leader_.empty() && lease_ends_[controller] <= world_.now())
    world_.breach(Promise::kDeposed, controller + " gives orders after its term has ended");
}

void Referee::order_sent(const std::string& controller, const std::string& host, const Order& order) {
  if (const auto* launch = std::get_if<Launch>(&order)) {
    const AttemptKey key = launch->job.key();
    if (share_on(attempts_[key].stored.allocation, host) == nullptr)
      world_.breach(Promise::kCommitFirst, fmt::format("{} is launched on {} before that is stored", label(key), host));
    if (launch->payload && launch->payload->script != script_of(*launch->job.spec))
      world_.breach(Promise::kStored, label(key) + " is launched without the script that was submitted");
  }
  // One that has been deposed may say anything, so long as it is not obeyed.
  if (leader_.empty() || leader_ == controller) check_forget(host, order);
}

void Referee::check_forget(const std::string& host, const Order& order) {
  if (const auto* forget = std::get_if<Forget>(&order); forget != nullptr && holds(forget->attempt, host)) {
    world_.breach(Promise::kCommitFirst,
                  fmt::format("{} is to forget {} before its end is stored", host, label(forget->attempt)));
  }
}

void Referee::heard(const std::string& controller, const std::string& host, bool only_hello) {
  Contact& contact = hosts_[host].contacts[controller];
  contact.last_word = world_.now();
  if (!only_hello) contact.last_report = world_.now();
}

void Referee::obeyed(const std::string& host, store::Epoch epoch, const Order& order) {
  if (const store::Epoch earlier = std::exchange(hosts_[host].obeyed, epoch); epoch < earlier)
    world_.breach(Promise::kDeposed,
                  fmt::format("{} obeys the leader of epoch {} after that of {}", host, epoch, earlier));
  check_forget(host, order);
}

void Referee::launched(const std::string& host, const Launch& order) {
  const AttemptKey key = order.job.key();
  world_.count(Event::kLaunch);
  if (!attempts_[key].launched_on.insert(host).second)
    world_.breach(Promise::kLaunchedOnce, fmt::format("{} starts a second time on {}", label(key), host));
  std::set<AttemptKey>& running = hosts_[host].running;
  for (const AttemptKey other : running) {
    if (holds(key, host) && !holds(other, host))
      world_.breach(Promise::kStaleFirst, fmt::format("{} starts on {} beside {}", label(key), host, label(other)));
  }
  running.insert(key);
}

void Referee::script_ended(AttemptKey key, ExitStatus exit, bool by_itself) {
  world_.trace("the script of {} ends with {}", label(key), text_of(exit));
  attempts_[key].script = {.exit = exit, .time = world_.now(), .by_itself = by_itself};
}

void Referee::rebooted(const std::string& host, const std::string& instance) {
  hosts_[host].instance = instance;
  hosts_[host].running.clear();
  for (auto& [key, facts] : attempts_) facts.mishap = facts.mishap || holds_share(facts.stored, host);
}

bool Referee::has_drained_host() const {
  return std::ranges::any_of(hosts_, [](const auto& entry) { return entry.second.stored.service != Service::kUp; });
}

std::optional<std::string> Referee::unfinished() const {
  for (const auto& [id, job] : jobs_) {
    if (!has_ended(job.state)) return fmt::format("{} is {}", label(job.key()), name_of(job.state));
  }
  if (!running_steps_.empty()) return fmt::format("a step of {} is RUNNING", label(running_steps_.begin()->first));
  for (const auto& [name, host] : hosts_) {
    if (!host.running.empty()) return fmt::format("{} has processes on {}", label(*host.running.begin()), name);
  }
  return std::nullopt;
}

}  // namespace muster::faults
