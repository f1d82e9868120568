#pragma once

#include <set>

#include "faults/world.h"
#include "model/changes.h"
#include "model/orders.h"
#include "store/lease.h"

namespace muster::faults {

// Sees what is stored, what is sent and what really happens on the hosts, and holds each against the others.
// It never looks into a daemon.
class Referee {
 public:
  Referee(World& world, const Config& config) : world_(world), config_(config) {}

  void lease_taken(const std::string& controller) { leader_ = controller; }
  void lease_held(const std::string& controller, TimePoint until) { lease_ends_[controller] = until; }
  void store_loaded(const std::string& controller) { loaded_[controller] = world_.now(); }
  void committed(const std::string& controller, const Changes& changes);
  void gives_orders(const std::string& controller);
  void order_sent(const std::string& controller, const std::string& host, const Order& order);
  void heard(const std::string& controller, const std::string& host, bool only_hello);
  void controller_frozen(TimePoint until) { last_thaw_ = std::max(last_thaw_, until); }

  void obeyed(const std::string& host, store::Epoch epoch, const Order& order);
  void launched(const std::string& host, const Launch& order);
  void script_ended(AttemptKey key, ExitStatus exit, bool by_itself);
  void processes_gone(const std::string& host, AttemptKey key) { hosts_[host].running.erase(key); }
  void supervisor_died(AttemptKey key) { attempts_[key].mishap = true; }
  void rebooted(const std::string& host, const std::string& instance);

  // As they are stored.
  [[nodiscard]] const std::map<JobId, Job>& jobs() const { return jobs_; }
  [[nodiscard]] const std::set<JobId>& under_way() const { return under_way_; }
  [[nodiscard]] bool has_drained_host() const;
  [[nodiscard]] TimePoint last_progress() const { return last_progress_; }

  // A job, step or process that is not over; none if all are.
  [[nodiscard]] std::optional<std::string> unfinished() const;

 private:
  struct ScriptEnd {
    ExitStatus exit;
    TimePoint time;
    bool by_itself{};
  };
  struct AttemptFacts {
    Job stored;
    std::set<std::string> launched_on;
    std::optional<ScriptEnd> script;
    bool mishap{};  // Something has happened for which it may be lost.
  };
  struct Contact {
    TimePoint last_word;
    TimePoint last_report;
  };
  struct HostFacts {
    std::set<AttemptKey> running;
    std::string instance;  // Empty before its first reboot.
    HostStatus stored;
    std::map<std::string, Contact> contacts;  // By controller.
    store::Epoch obeyed{};
  };

  void check_ids(const Changes& changes);
  void follow(const std::string& controller, const Job& job);
  void check_start(const std::string& controller, const Job& job, AttemptFacts& facts);
  void check_release(const std::string& controller, const std::string& host, AttemptKey key);
  void check_end(const Job& job, const AttemptFacts& facts);
  void follow(const Step& step);
  void check_forget(const std::string& host, const Order& order);
  void check_room(const HostConfig& host);
  void check_not_awaited_too_long(const std::string& controller, const std::string& host);
  [[nodiscard]] Milliseconds silence_of(const std::string& host, const std::string& controller);
  [[nodiscard]] bool holds(AttemptKey key, const std::string& host) const;

  World& world_;
  const Config& config_;
  std::map<JobId, Job> jobs_;
  std::set<JobId> under_way_;
  std::map<std::string, JobId> submissions_;  // By name, which is never used twice.
  std::map<AttemptKey, AttemptFacts> attempts_;
  std::set<std::pair<AttemptKey, StepId>> running_steps_;
  std::map<std::string, HostFacts> hosts_;
  std::map<std::string, TimePoint> loaded_;
  std::map<std::string, TimePoint> lease_ends_;
  std::string leader_;  // Empty where there is no lease.
  TimePoint last_thaw_;
  TimePoint last_progress_;
};

// What the simulation's users submit, and how their steps end if nothing stops them.
[[nodiscard]] inline std::string script_of(const JobSpec& spec) { return "#!/bin/sh\necho " + spec.name; }
[[nodiscard]] inline ExitStatus exit_of(const StepSpec& spec) { return {.code = static_cast<int>(spec.token % 3)}; }

}  // namespace muster::faults
