#include "cluster/core.h"

namespace muster::cluster {

Core::Core(const Config& config, Snapshot snapshot, TimePoint now)
    : now_(now), state_(config), last_job_id_(snapshot.last_job_id) {
  for (const HostConfig& host : config.hosts) {
    links_[host.name] = {};
    host_alarms.set(host.name, now + config.settings.host_lost_wait);
  }
  for (HostStatus& status : snapshot.hosts) {
    if (Host* host = state_.inventory.find_host(status.name)) host->status = std::move(status);
  }
  for (const PartitionStatus& status : snapshot.partitions) {
    if (Partition* partition = state_.inventory.find_partition(status.name)) partition->state = status.state;
  }
  for (Step& step : snapshot.steps) steps_[{step.attempt.job, step.id}] = std::move(step);
  for (Job& stored : snapshot.jobs) hold_in_memory(std::move(stored));
}

void Core::add_job(Job job) {
  unsaved_.insert(job.id);
  hold_in_memory(std::move(job));
}

void Core::add_payload(JobId submission, Payload payload) {
  output_.changes.payloads.emplace_back(submission, std::move(payload));
}

JobId Core::split_job(JobId id, const IndexSet& tasks) {
  if (job(id).task_count() == tasks.size()) return id;
  Job part = job(id);
  part.id = new_job_id();
  part.array->tasks = tasks;
  change_job(id, [&](Job& rest) { rest.array->tasks = rest.array->tasks.without(tasks); });
  const JobId part_id = part.id;
  add_job(std::move(part));
  return part_id;
}

void Core::recall(std::vector<Job> jobs) {
  for (Job& recalled : jobs) {
    recalled_.insert(recalled.submission());
    hold_in_memory(std::move(recalled));
  }
}

void Core::retire(JobId submission) {
  for (const Job* record : state_.records_of(submission)) {
    const JobId id = record->id;
    if (unsaved_.erase(id) > 0) output_.changes.jobs.push_back(*record);
    alarms.set(id, std::nullopt);
    unsettled.erase(id);
    state_.erase(id);
  }
  if (recalled_.erase(submission) == 0) output_.changes.retired.push_back(submission);
}

std::vector<const Step*> Core::steps_of(JobId job) const {
  std::vector<const Step*> steps;
  for (auto entry = steps_.lower_bound({job, {}}); entry != steps_.end() && entry->first.first == job; ++entry) {
    steps.insert(entry->second.id == StepId::kBatch ? steps.begin() : steps.end(), &entry->second);
  }
  return steps;
}

const Step* Core::find_step(AttemptKey attempt, StepId id) const {
  const auto found = steps_.find({attempt.job, id});
  return found != steps_.end() && found->second.attempt == attempt ? &found->second : nullptr;
}

void Core::put_step(Step step) {
  const std::pair key(step.attempt.job, step.id);
  if (has_ended(step.state)) {
    steps_.erase(key);
  } else {
    steps_[key] = step;
    if (step.spec.time_limit) unsettled.insert(step.attempt.job);
  }
  output_.changes.steps.push_back(std::move(step));
}

bool Core::is_connected(std::string_view host) const {
  const auto link = links_.find(host);
  return link != links_.end() && link->second.connected;
}

void Core::set_host_status(HostStatus status) {
  state_.inventory.find_host(status.name)->status = status;
  output_.changes.hosts.push_back(std::move(status));
  needs_scheduling = true;
}

void Core::set_partition_status(PartitionStatus status) {
  state_.inventory.find_partition(status.name)->state = status.state;
  output_.changes.partitions.push_back(std::move(status));
  needs_scheduling = true;
}

void Core::send(const std::string& host, Order order) {
  if (is_connected(host)) output_.orders.push_back({.host = host, .order = std::move(order)});
}

Output Core::take_output() {
  for (const JobId id : std::exchange(unsaved_, {})) output_.changes.jobs.push_back(job(id));
  output_.changes.last_job_id = last_job_id_;
  return std::exchange(output_, {});
}

void Core::hold_in_memory(Job job) {
  relations_.add(job);
  unsettled.insert(job.id);
  needs_scheduling = true;
  state_.insert(std::move(job));
}

void Core::note_change(const Job& job) {
  relations_.add(job);
  unsaved_.insert(job.id);
  unsettled.insert(job.id);
  needs_scheduling = true;
}

void Core::note_link_change(const std::string& host) {
  const AgentLink& link = links_.at(host);
  state_.inventory.find_host(host)->ready = link.connected && link.stale.empty();
  if (!link.connected) std::erase_if(output_.orders, [&](const AddressedOrder& order) { return order.host == host; });
  needs_scheduling = true;
}

}  // namespace muster::cluster
