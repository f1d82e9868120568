#include "cluster/world.h"

#include <csignal>

#include "base/overloaded.h"
#include "cluster/advance.h"
#include "cluster/hosts.h"
#include "cluster/job_actions.h"
#include "cluster/submit.h"
#include "scheduler/explain.h"

namespace muster::test {

World::World(Config config) : config_(std::move(config)) {
  for (const HostConfig& host : config_.hosts) agents_[host.name] = {};
  restart_controller();
  for (const HostConfig& host : config_.hosts) connect(host.name);
}

Snapshot World::snapshot() const {
  Snapshot snapshot{.last_job_id = last_job_id_};
  for (const auto& [id, job] : jobs_) {
    if (live_.contains(job.submission())) snapshot.jobs.push_back(job);
  }
  for (const auto& [key, step] : steps_) {
    if (!has_ended(step.state)) snapshot.steps.push_back(step);
  }
  for (const auto& [name, host] : hosts_) snapshot.hosts.push_back(host);
  for (const auto& [payer, past] : past_usage_) snapshot.past_usage.push_back(past);
  for (const auto& [id, petition] : petitions_) snapshot.petitions.push_back(petition);
  for (const auto& [name, reservation] : reservations_) snapshot.reservations.push_back(reservation);
  return snapshot;
}

std::string World::status(JobId id) {
  const Job& job = stored(id);
  std::string text(name_of(job.state));
  if (job.state != JobState::kPending) return text;
  return text + " " + std::string(name_of(Explainer(core().state(), now_).explain(core().job(id)).reason));
}

Result<JobId> World::try_submit(Submit request, const cluster::Caller& caller) {
  request.spec.work_dir = "/";
  request.payload.script = "#!/bin/sh";
  MUSTER_ASSIGN(const Submitted submitted, cluster::submit(core(), caller, std::move(request)));
  settle();
  return submitted.job;
}

Result<> World::act(const JobRef& job, JobAction action, const cluster::Caller& caller) {
  MUSTER_ASSIGN(const JobsChanged changed,
                change_jobs(core(), caller, {.filter = {.jobs = {job}}, .action = std::move(action)}));
  settle();
  if (changed.failures.empty()) return {};
  return std::unexpected(changed.failures.front().error);
}

void World::settle(bool deliver) {
  while (true) {
    advance(core());
    cluster::Output output = core().take_output();
    store(output.changes);
    if (output.orders.empty() || !deliver) return;
    for (const cluster::AddressedOrder& order : output.orders) obey(order.host, order.order);
  }
}

void World::pass(Milliseconds time) {
  const TimePoint end = now_ + time;
  while (now_ < end) {
    now_ = std::max(now_, *earliest(end, next_alarm(core())));
    core().set_time(now_);
    settle();
  }
}

void World::exit_script(JobId id, int code) {
  end_attempt(stored(id).allocation.at(0).host, stored(id).key(), AttemptFate::kEnded, {.code = code});
  settle();
}

void World::end_attempt(const std::string& host, AttemptKey attempt, AttemptFate fate, ExitStatus exit) {
  Agent& at = agent(host);
  at.running.erase(attempt);
  at.stopping.erase(attempt);
  const AttemptEnded report{.attempt = attempt, .fate = fate, .exit = exit, .time = now_};
  const AttemptEnded& kept = at.ended.try_emplace(attempt, report).first->second;
  if (at.connected) agent_reported(core(), host, kept);
}

void World::finish_stopping() {
  for (auto& [host, at] : agents_) {
    while (!at.stopping.empty()) end_attempt(host, *at.stopping.begin(), AttemptFate::kEnded, {.signal = SIGTERM});
  }
  settle();
}

void World::connect(const std::string& host) {
  Agent& at = agent(host);
  AgentHello hello{
      .host = host, .instance = std::to_string(at.boots), .attempts = {at.running.begin(), at.running.end()}};
  for (const auto& [attempt, report] : at.ended) hello.attempts.push_back(attempt);
  at.connected = agent_connected(core(), hello).has_value();
  for (const auto& [attempt, report] : at.ended) agent_reported(core(), host, report);
  settle();
}

void World::disconnect(const std::string& host) {
  agent(host).connected = false;
  agent_lost(core(), host);
  settle();
}

void World::reboot(const std::string& host) {
  disconnect(host);
  agent(host) = {.boots = agent(host).boots + 1};
}

void World::restart_controller() {
  core_ = std::make_unique<cluster::Core>(config_, snapshot(), now_);
  core_->look_up = [](Uid uid) -> Person {
    if (uid == kAlice.uid) return {.uid = uid, .name = "alice", .groups = {"vision"}};
    return {.uid = uid, .name = uid == kBob.uid ? "bob" : std::to_string(uid)};
  };
  for (auto& [host, at] : agents_) at.connected = false;
  settle();
}

void World::store(const Changes& changes) {
  last_job_id_ = changes.last_job_id;
  for (const auto& [submission, payload] : changes.payloads) live_.insert(submission);
  for (const Job& job : changes.jobs) jobs_[job.id] = job;
  for (const Step& step : changes.steps) steps_[{step.attempt, step.id}] = step;
  for (const HostStatus& host : changes.hosts) hosts_[host.name] = host;
  for (const PastUsage& past : changes.past_usage) past_usage_[{past.account, past.uid}] = past;
  for (const Petition& petition : changes.petitions) petitions_[petition.id] = petition;
  for (const std::string& name : changes.forgotten_reservations) reservations_.erase(name);
  for (const Reservation& reservation : changes.reservations) reservations_[reservation.name] = reservation;
  notices_.insert(notices_.end(), changes.notices.begin(), changes.notices.end());
  for (const JobId submission : changes.retired) live_.erase(submission);
}

void World::obey(const std::string& host, const Order& order) {
  Agent& at = agent(host);
  const auto launch = [&](const Launch& request) {
    const AttemptKey attempt = request.job.key();
    if (at.ended.contains(attempt) || !at.running.insert(attempt).second) return;
    if (!launched_.emplace(host, attempt).second) ++repeated_launches_;
  };
  const auto stop = [&](const Stop& request) {
    if (request.step) return;
    if (at.running.contains(request.attempt)) {
      at.stopping.insert(request.attempt);
    } else {
      end_attempt(host, request.attempt, AttemptFate::kLost, {});
    }
  };
  std::visit(Overloaded{launch, stop, [&](const Forget& request) { at.ended.erase(request.attempt); },
                        [&](const SendSignal& request) { at.signals.push_back(request); }, [](const auto&) {}},
             order);
}

}  // namespace muster::test
