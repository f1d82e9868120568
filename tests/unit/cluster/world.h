#pragma once

#include <map>
#include <set>

#include "cluster/core.h"
#include "support/sample_cluster.h"

namespace muster::test {

inline const cluster::Caller kAdmin{.admin = true};
inline const cluster::Caller kAlice{.uid = 1001, .gid = 1001};
inline const cluster::Caller kBob{.uid = 1002, .gid = 1002};

// The real core, with a clock, a store and agents that are plain values. It knows alice, in the group vision, and bob.
class World {
 public:
  struct Agent {
    int boots = 0;
    bool connected = false;
    std::set<AttemptKey> running;
    std::set<AttemptKey> stopping;
    std::map<AttemptKey, AttemptEnded> ended;  // Until the controller says to forget them.
    std::vector<SendSignal> signals;
  };

  explicit World(Config config = two_hosts());

  [[nodiscard]] cluster::Core& core() { return *core_; }
  [[nodiscard]] Agent& agent(const std::string& host) { return agents_.at(host); }

  // The last stored form of a job, retired or not.
  [[nodiscard]] const Job& stored(JobId id) const { return jobs_.at(id); }
  [[nodiscard]] const std::map<JobId, Job>& history() const { return jobs_; }
  [[nodiscard]] const std::vector<Notice>& notices() const { return notices_; }
  [[nodiscard]] Snapshot snapshot() const;

  // Attempts that some host has started more than once.
  [[nodiscard]] std::size_t repeated_launches() const { return repeated_launches_; }

  // "RUNNING", or "PENDING Resources".
  [[nodiscard]] std::string status(JobId id);

  Result<JobId> try_submit(Submit request, const cluster::Caller& caller = kAlice);
  JobId submit(Submit request = {}, const cluster::Caller& caller = kAlice) {
    return try_submit(std::move(request), caller).value();
  }
  Result<> act(const JobRef& job, JobAction action, const cluster::Caller& caller = kAdmin);

  // Commits and delivers, until nothing more follows.
  void settle(bool deliver = true);
  void pass(Milliseconds time);
  void exit_script(JobId id, int code = 0);
  void end_attempt(const std::string& host, AttemptKey attempt, AttemptFate fate, ExitStatus exit);
  void finish_stopping();

  void connect(const std::string& host);
  void disconnect(const std::string& host);
  void reboot(const std::string& host);
  void restart_controller();

 private:
  void store(const Changes& changes);
  void obey(const std::string& host, const Order& order);

  Config config_;
  TimePoint now_{Seconds{1'800'000'000}};
  std::unique_ptr<cluster::Core> core_;
  std::map<std::string, Agent> agents_;
  std::set<std::pair<std::string, AttemptKey>> launched_;
  std::size_t repeated_launches_ = 0;

  JobId last_job_id_{};
  std::map<JobId, Job> jobs_;
  std::set<JobId> live_;
  std::map<std::pair<AttemptKey, StepId>, Step> steps_;
  std::map<std::string, HostStatus> hosts_;
  std::map<std::pair<std::string, Uid>, PastUsage> past_usage_;
  std::map<std::uint64_t, Petition> petitions_;
  std::map<std::string, Reservation> reservations_;
  std::vector<Notice> notices_;
};

}  // namespace muster::test
