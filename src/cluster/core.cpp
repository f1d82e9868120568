#include "cluster/core.h"

#include <algorithm>

#include "cluster/advance.h"
#include "scheduler/shortlist.h"

namespace muster::cluster {
namespace {

bool is_ready(const AgentLink& link) { return link.connected && !link.unchecked && link.stale.empty(); }

bool affects_inventory(const Member& before, const Member& after) {
  return before.role != after.role || before.removed != after.removed || before.hardware != after.hardware ||
         before.pilot != after.pilot;
}

}  // namespace

Core::Core(Config config, Snapshot snapshot, TimePoint now)
    : now_(now), config_(std::move(config)), last_job_id_(snapshot.last_job_id) {
  for (const Member& member : snapshot.members) members_[member.name] = member;
  for (const Invitation& invitation : snapshot.invitations) invitations_[invitation.digest] = invitation;
  for (const Checkup& checkup : snapshot.checkups) checkups_[checkup.host] = checkup;
  for (const HostDevices& devices : snapshot.devices) devices_[devices.host] = devices;
  for (const HostStatus& status : snapshot.hosts) host_statuses_[status.name] = status;
  for (const PartitionStatus& status : snapshot.partitions) partition_states_[status.name] = status.state;
  for (const Reservation& reservation : snapshot.reservations) reservations_[reservation.name] = reservation;
  for (const Petition& petition : snapshot.petitions) hold_in_memory(petition);
  for (const Credential& credential : snapshot.credentials) credentials_[credential.name] = credential;
  for (const PastUsage& past : snapshot.past_usage) state_.usage.restore(past);
  rebuild_inventory(Changed::kPolicyToo);
  restore_jobs(std::move(snapshot));
}

void Core::restore_jobs(Snapshot part) {
  for (Step& step : part.steps) steps_[step.attempt.job][step.id] = std::move(step);
  for (; !part.jobs.empty(); part.jobs.pop_front()) look_again_at(put_in_state(std::move(part.jobs.front())));
}

void Core::look_again_at(const Job& job) {
  if (!only_waits_its_turn(job) || petitioners_.contains(job.uid)) unsettled.insert(unsettled.end(), job.id);
}

Core::Core(const Core& original, std::span<const Job* const> jobs)
    : look_up(original.look_up),
      now_(original.now_),
      petitions_(original.petitions_),
      petitioners_(original.petitioners_),
      state_(original.state_, jobs),
      links_(original.links_),
      last_job_id_(original.last_job_id_) {
  for (const Job* copied : jobs) {
    relations_.add(*copied, state_);
    unsettled.insert(copied->id);
  }
}

void Core::reconfigure(Config config) {
  config_ = std::move(config);
  rebuild_inventory(Changed::kPolicyToo);
}

std::shared_ptr<const FairShare> Core::shares_to_show() const {
  if (!is_large(inventory())) return std::make_shared<const FairShare>(state_, now_);
  if (shown_.state != &state_ || std::chrono::abs(now_ - shown_.time) >= Seconds{1})
    shown_ = {.shares = std::make_shared<const FairShare>(state_, now_), .state = &state_, .time = now_};
  return shown_.shares;
}

void Core::rebuild_inventory(Changed changed) {
  shown_ = {};  // It points into the policy.
  Config effective = with_members(config_, members_);
  for (HostConfig& host : effective.hosts) {
    if (const HostDevices* found = devices_of(host.name)) add_found_devices(host, *found);
  }
  std::vector<Reservation>& reserved = effective.policy.reservations;
  for (const auto& [name, made] : reservations_) {
    if (std::ranges::count(reserved, name, &Reservation::name) == 0) reserved.push_back(made);
  }
  if (changed == Changed::kHostsOnly) {
    state_.replace_hosts(effective);
    unsettled.insert(state_.started().begin(), state_.started().end());
  } else {
    state_.reconfigure(effective);
    for (const auto& [id, held] : state_.jobs()) look_again_at(held);
  }
  for (const auto& [name, status] : host_statuses_) {
    if (Host* host = state_.inventory.find_host(name)) host->status = status;
  }
  for (const auto& [name, partition_state] : partition_states_) {
    if (Partition* partition = state_.inventory.find_partition(name)) partition->state = partition_state;
  }
  std::erase_if(links_, [&](const auto& link) {
    const bool gone = !inventory().index_of(link.first);
    if (gone) host_alarms.set(link.first, std::nullopt);
    return gone;
  });
  for (const Host& host : inventory().hosts()) {
    const std::string& name = host.config.name;
    if (links_.try_emplace(name).second) host_alarms.set(name, now_ + settings().host_lost_wait);
    show_link(name);
  }
  needs_scheduling = true;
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
  part.booking.reset();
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
  if (const auto found = steps_.find(job); found != steps_.end()) {
    for (const auto& [id, step] : found->second)
      steps.insert(id == StepId::kBatch ? steps.begin() : steps.end(), &step);
  }
  return steps;
}

const Step* Core::find_step(AttemptKey attempt, StepId id) const {
  const auto steps = steps_.find(attempt.job);
  if (steps == steps_.end()) return nullptr;
  const auto found = steps->second.find(id);
  return found != steps->second.end() && found->second.attempt == attempt ? &found->second : nullptr;
}

void Core::put_step(Step step) {
  std::map<StepId, Step>& running = steps_[step.attempt.job];
  if (has_ended(step.state)) {
    running.erase(step.id);
    if (running.empty()) steps_.erase(step.attempt.job);
  } else {
    running.insert_or_assign(step.id, step);
    if (step.spec.time_limit) unsettled.insert(step.attempt.job);
  }
  output_.changes.steps.push_back(std::move(step));
}

bool Core::is_connected(std::string_view host) const {
  const auto link = links_.find(host);
  return link != links_.end() && link->second.connected;
}

void Core::set_host_status(HostStatus status) {
  state_.inventory.find_host(status.name)->status = host_statuses_[status.name] = status;
  output_.changes.hosts.push_back(std::move(status));
  needs_scheduling = true;
}

void Core::set_partition_status(PartitionStatus status) {
  state_.inventory.find_partition(status.name)->state = partition_states_[status.name] = status.state;
  output_.changes.partitions.push_back(std::move(status));
  needs_scheduling = true;
}

const Member* Core::find_member(std::string_view name) const {
  const auto found = members_.find(name);
  return found == members_.end() || found->second.removed ? nullptr : &found->second;
}

void Core::put_member(Member member) {
  const Member before = std::exchange(members_[member.name], member);
  if (before == member) return;
  if (before.name.empty() || affects_inventory(before, member)) rebuild_inventory();
  output_.changes.members.push_back(std::move(member));
}

void Core::put_invitation(Invitation invitation) {
  invitations_[invitation.digest] = invitation;
  output_.changes.invitations.push_back(std::move(invitation));
}

void Core::forget_invitation(std::string digest) {
  invitations_.erase(digest);
  output_.changes.forgotten_invitations.push_back(std::move(digest));
}

void Core::put_checkup(Checkup checkup) {
  const Checkup before = std::exchange(checkups_[checkup.host], checkup);
  if (before.hardware == checkup.hardware && before.checks == checkup.checks && before.facts == checkup.facts) return;
  output_.changes.checkups.push_back(std::move(checkup));
}

const HostDevices* Core::devices_of(std::string_view host) const {
  const auto found = devices_.find(host);
  return found == devices_.end() ? nullptr : &found->second;
}

void Core::put_devices(HostDevices devices) {
  const HostDevices before = std::exchange(devices_[devices.host], devices);
  if (before.records == devices.records && before.problems == devices.problems &&
      (devices.records.empty() || before.instance == devices.instance))
    return;
  if (before.records != devices.records || before.problems != devices.problems) rebuild_inventory();
  output_.changes.devices.push_back(std::move(devices));
}

void Core::put_reservation(Reservation reservation) {
  reservations_[reservation.name] = reservation;
  output_.changes.reservations.push_back(std::move(reservation));
  rebuild_inventory();
}

void Core::forget_reservation(const std::string& name) {
  std::erase_if(output_.changes.reservations, [&](const Reservation& unsaved) { return unsaved.name == name; });
  output_.changes.forgotten_reservations.push_back(name);
  reservations_.erase(output_.changes.forgotten_reservations.back());
  rebuild_inventory();
}

void Core::put_petition(Petition petition) {
  hold_in_memory(petition);
  output_.changes.petitions.push_back(std::move(petition));
}

void Core::put_credential(Credential credential) {
  credentials_[credential.name] = credential;
  output_.changes.credentials.push_back(std::move(credential));
}

void Core::forget_credential(CredentialName name) {
  std::erase_if(output_.changes.credentials, [&](const Credential& unsaved) { return unsaved.name == name; });
  credentials_.erase(name);
  output_.changes.forgotten_credentials.push_back(std::move(name));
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
  unsettled.insert(unsettled.end(), job.id);
  put_in_state(std::move(job));
}

const Job& Core::put_in_state(Job job) {
  if (const Shared<Resources> shared = state_.shared(job.spec->resources);
      !shared.is_shared_with(job.spec->resources)) {
    const auto spec = std::make_shared<JobSpec>(*job.spec);
    spec->resources = shared;
    job.spec = spec;
  }
  needs_scheduling = true;
  const Job& placed = state_.insert(std::move(job));
  relations_.add(placed, state_);
  return placed;
}

void Core::hold_in_memory(const Petition& petition) {
  petitions_[petition.id] = petition;
  petitioners_.insert(petition.uid);
  state_.quota_grants.erase({petition.uid, petition.id});
  if (petition.kind == PetitionKind::kQuota && petition.is_in_force(now_))
    state_.quota_grants[{petition.uid, petition.id}] = petition;
  needs_scheduling = true;
}

void Core::note_change(const Job& job) {
  relations_.add(job, state_);
  unsaved_.insert(job.id);
  unsettled.insert(job.id);
  needs_scheduling = true;
}

void Core::show_link(const std::string& name) {
  Host& host = *state_.inventory.find_host(name);
  host.ready = is_ready(links_.at(name));
  host.given_up = links_.at(name).given_up;
}

void Core::note_link_change(const std::string& host) {
  show_link(host);
  if (!is_connected(host))
    std::erase_if(output_.orders, [&](const AddressedOrder& order) { return order.host == host; });
  needs_scheduling = true;
}

}  // namespace muster::cluster
