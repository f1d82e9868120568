#pragma once

#include <string>
#include <vector>

#include "agent/supervisor_pool.h"
#include "launch/record.h"
#include "wire/home.h"

namespace muster::agent {

// hosts/NAME/ of the cluster's folder. In jobs/, each attempt has a record, a socket and perhaps a script. Stop files
// are apart, in stops/, which containers mount.
class HostFolder {
 public:
  // Errc::kBusy if another agent has it.
  [[nodiscard]] static Result<HostFolder> take(const wire::Home& home, std::string host);

  [[nodiscard]] const std::string& host() const { return host_; }
  [[nodiscard]] const std::string& instance() const { return instance_; }
  [[nodiscard]] std::string agent_socket() const { return wire::Home{home_}.agent_socket(host_); }
  [[nodiscard]] std::string supervisor_program() const { return tools_folder_ + "/muster-supervisor"; }
  [[nodiscard]] std::string record(AttemptKey attempt) const;
  [[nodiscard]] std::string socket(AttemptKey attempt) const { return record(attempt) + ".sock"; }
  [[nodiscard]] launch::Tracking tracking(AttemptKey attempt, const launch::Controllers& parents = {}) const;

  [[nodiscard]] std::vector<AttemptKey> recorded_attempts() const;

  // Records the attempt, and only then gives it to a supervisor. After a failure nothing of it is left.
  [[nodiscard]] Result<> launch(const Launch& order, const launch::Allotment& allotment,
                                const launch::Tracking& tracking, std::optional<launch::Identity> identity,
                                SupervisorPool& supervisors) const;

  // Starts a supervisor that runs the epilog and removes the scratch folder, in place of one that died.
  [[nodiscard]] Result<> send_heir(AttemptKey attempt, SupervisorPool& supervisors) const;

  void remove(AttemptKey attempt) const;

  // The job that the user's logins are to enter. It may be long over.
  [[nodiscard]] Result<> choose_job(Uid uid, JobId job) const;
  [[nodiscard]] std::optional<JobId> chosen_job(Uid uid) const;

 private:
  HostFolder() = default;
  // Scripts look for this ending in $0, to tell that they run as a job's copy.
  [[nodiscard]] std::string script(AttemptKey attempt) const { return record(attempt) + ".slurm_script"; }
  [[nodiscard]] std::string stop_file(AttemptKey attempt) const;
  [[nodiscard]] std::string choice_file(Uid uid) const;
  [[nodiscard]] Result<> record_and_assign(const Launch& order, const launch::Assignment& assignment,
                                           SupervisorPool& supervisors) const;
  [[nodiscard]] Result<> assign(const Job& job, launch::Record locked, SupervisorPool& supervisors) const;

  std::string home_;
  std::string host_;
  std::string path_;
  std::string tools_folder_;
  std::string cgroup_;
  std::string folder_id_;
  std::string instance_;
  Fd lock_;
};

}  // namespace muster::agent
