#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "cluster/indexes.h"
#include "cluster/roster.h"
#include "model/changes.h"
#include "model/orders.h"
#include "scheduler/fair_share.h"
#include "scheduler/state.h"

// The controller's core. Its events are the functions in this folder's other headers: each changes the Core and
// leaves behind what must be stored and sent. Nothing here reads a clock or touches a socket or a database.
namespace muster::cluster {

struct Caller {
  Uid uid{};
  Gid gid{};
  bool admin{};
  std::string host;  // Empty on the controller's own.
};

struct AddressedOrder {
  std::string host;
  Order order;  // A Launch's payload, if it has one, is empty: the controller fills it from the store.
};

// Commit the changes first, and only then send the orders.
struct Output {
  Changes changes;
  std::vector<AddressedOrder> orders;
};

// What the core knows of a host's agent.
struct AgentLink {
  bool connected{};
  bool given_up{};
  bool unchecked{};            // The host takes no work until its first Checkup has come.
  std::set<AttemptKey> stale;  // Being killed; the host takes no work until they are gone.
};

// How long a job's GPUs have been idle.
struct Idleness {
  struct Spell {
    TimePoint since;
    TimePoint last_seen;
  };
  std::map<std::pair<std::string, std::uint32_t>, Spell> spells;  // By host and index.
  std::optional<TimePoint> warned;
  bool warned_of_all{};
};

class Core {
 public:
  // Every host starts out lost, until its agent says hello.
  Core(Config config, Snapshot snapshot, TimePoint now);

  // For a snapshot that comes in parts: each later one's jobs and steps.
  void restore_jobs(Snapshot part);

  // A copy with only these jobs, to try something out on.
  Core(const Core& original, std::span<const Job* const> jobs);

  // Call before each event.
  void set_time(TimePoint now) { now_ = now; }
  [[nodiscard]] TimePoint now() const { return now_; }

  // As the file has it; inventory() has the hosts that have joined as well.
  [[nodiscard]] const Config& config() const { return config_; }
  void reconfigure(Config config);

  [[nodiscard]] const ClusterState& state() const { return state_; }
  [[nodiscard]] const Inventory& inventory() const { return state_.inventory; }
  [[nodiscard]] const Settings& settings() const { return inventory().settings(); }
  [[nodiscard]] const Policy& policy() const { return inventory().policy(); }
  [[nodiscard]] const Relations& relations() const { return relations_; }
  [[nodiscard]] const Job& job(JobId id) const { return state_.job(id); }

  // For the priorities in a listing. On a large cluster they may be a second old, since each user counts towards them.
  [[nodiscard]] std::shared_ptr<const FairShare> shares_to_show() const;

  [[nodiscard]] JobId next_job_id() const { return JobId{std::to_underlying(last_job_id_) + 1}; }
  [[nodiscard]] JobId new_job_id() { return last_job_id_ = next_job_id(); }
  void add_job(Job job);
  void add_payload(JobId submission, Payload payload);
  void add_submission_key(SubmissionKey key) { output_.changes.submission_keys.push_back(std::move(key)); }
  void change_job(JobId id, const auto& change) {
    relations_.remove(job(id));
    state_.update(id, change);
    note_change(job(id));
  }

  // Moves some of a record's tasks to a new record, and returns the id of the record that has exactly them.
  JobId split_job(JobId id, const IndexSet& tasks);
  void keep_earlier_attempt(Job job) { output_.changes.earlier_attempts.push_back(std::move(job)); }

  // Brings a retired submission back to be looked at, until advance() retires it again. It cannot run again.
  void recall(std::vector<Job> jobs);
  [[nodiscard]] bool is_recalled(const Job& job) const { return recalled_.contains(job.submission()); }
  void retire(JobId submission);

  // Running steps only: one that has ended is in the store.
  [[nodiscard]] std::vector<const Step*> steps_of(JobId job) const;
  [[nodiscard]] const Step* find_step(AttemptKey attempt, StepId id) const;
  void put_step(Step step);

  [[nodiscard]] const HashedByName<AgentLink>& links() const { return links_; }
  [[nodiscard]] bool is_connected(std::string_view host) const;
  void change_link(const std::string& host, const auto& change) {
    change(links_.at(host));
    note_link_change(host);
  }
  void set_host_status(HostStatus status);
  void set_partition_status(PartitionStatus status);

  [[nodiscard]] const ByName<Member>& members() const { return members_; }
  [[nodiscard]] const Member* find_member(std::string_view name) const;  // Null too if it has been removed.
  void put_member(Member member);

  [[nodiscard]] const ByName<Invitation>& invitations() const { return invitations_; }  // By digest.
  void put_invitation(Invitation invitation);
  void forget_invitation(std::string digest);

  // The latest of each host, login hosts and those that have left included. One that differs from the last only in
  // its time is not stored.
  [[nodiscard]] const ByName<Checkup>& checkups() const { return checkups_; }
  void put_checkup(Checkup checkup);

  // What each host has found. Null if it has not said yet.
  [[nodiscard]] const HostDevices* devices_of(std::string_view host) const;
  void put_devices(HostDevices devices);

  // Those that scontrol has made; policy() has the file's as well.
  [[nodiscard]] const ByName<Reservation>& reservations() const { return reservations_; }
  void put_reservation(Reservation reservation);
  void forget_reservation(const std::string& name);

  [[nodiscard]] const std::map<std::uint64_t, Petition>& petitions() const { return petitions_; }
  void put_petition(Petition petition);

  [[nodiscard]] const std::map<CredentialName, Credential>& credentials() const { return credentials_; }
  void put_credential(Credential credential);
  void forget_credential(CredentialName name);

  // Adds a job that has just stopped running to its owner's usage.
  void charge_for(const Job& job) { output_.changes.past_usage.push_back(state_.usage.close(job, policy())); }

  void add_notice(Notice notice) { output_.changes.notices.push_back(std::move(notice)); }
  void store_usage(JobUsage usage) { output_.changes.usage.push_back(std::move(usage)); }
  void add_to_audit(AuditEntry entry) { output_.changes.audit.push_back(std::move(entry)); }

  // An order for a host that is not connected is dropped: its next hello works out what it has missed.
  void send(const std::string& host, Order order);

  // The controller's asks the system, so call it only when the policy needs a name. This one knows only numbers.
  std::function<Person(Uid)> look_up = [](Uid uid) { return Person{.uid = uid, .name = std::to_string(uid)}; };

  // For advance(): what needs another look.
  Alarms<JobId> alarms;
  Alarms<std::string> host_alarms;  // When a lost host's jobs are given up.
  std::set<JobId> unsettled;
  std::deque<JobId> lately_ended;  // Submissions, the earliest first. Some may have been retired or requeued since.
  bool needs_scheduling = true;
  std::optional<TimePoint> turning_point;  // When to schedule again if nothing happens.

  // For hosts whose partitions have an IdlePolicy. It is not stored, so a restart gives every job its time anew.
  std::map<JobId, Idleness> idleness;

  // By partition, and whether the pilots have GPUs. Whoever talks to the site keeps it true; it is not stored.
  std::map<std::pair<std::string, bool>, PilotWait> pilot_waits;

  [[nodiscard]] Output take_output();

  // Goes up whenever something that the scheduler minds has changed.
  std::uint64_t revision = 0;

 private:
  struct ShownShares {
    std::shared_ptr<const FairShare> shares;
    const ClusterState* state{};  // Which they point into: not this core's, if it has been moved.
    TimePoint time;
  };

  enum class Changed : bool { kHostsOnly, kPolicyToo };
  void rebuild_inventory(Changed changed = Changed::kHostsOnly);
  void hold_in_memory(Job job);
  const Job& put_in_state(Job job);
  void look_again_at(const Job& job);
  void hold_in_memory(const Petition& petition);
  void note_change(const Job& job);
  void show_link(const std::string& name);
  void note_link_change(const std::string& host);

  TimePoint now_;
  Config config_;
  ByName<Member> members_;
  ByName<Invitation> invitations_;
  ByName<Checkup> checkups_;
  HashedByName<HostDevices> devices_;
  ByName<Reservation> reservations_;
  std::map<std::uint64_t, Petition> petitions_;
  std::set<Uid> petitioners_;
  std::map<CredentialName, Credential> credentials_;
  // These two outlast a host's or partition's time in the inventory.
  ByName<HostStatus> host_statuses_;
  ByName<PartitionState> partition_states_;
  ClusterState state_{Config{}};
  Relations relations_;
  mutable ShownShares shown_;
  std::unordered_map<JobId, std::map<StepId, Step>> steps_;
  HashedByName<AgentLink> links_;
  JobId last_job_id_;
  std::set<JobId> unsaved_;
  std::set<JobId> recalled_;
  Output output_;
};

}  // namespace muster::cluster
