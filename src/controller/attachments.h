#pragma once

#include <map>
#include <set>
#include <vector>

#include "controller/clients.h"
#include "model/changes.h"

namespace muster::controller {

// Calls that are answered only after some job has changed.
class ParkedCalls {
 public:
  void park(JobId job, Call call);
  void withdraw(ClientId client);

  // Takes out those that the changes may concern, oldest client first.
  [[nodiscard]] std::vector<Call> wake(const Changes& changes);
  [[nodiscard]] std::vector<Call> wake(JobId job);
  [[nodiscard]] std::vector<Call> wake_all();

 private:
  std::map<ClientId, std::pair<JobId, Call>> calls_;
  std::set<std::pair<JobId, ClientId>> by_job_;
};

// Which srun or salloc each interactive job belongs to.
class Owners {
 public:
  void assign(JobId job, ClientId client);

  // Not from a later connection: a request can still arrive on one that its command has given up.
  void take_over(JobId job, ClientId client);

  [[nodiscard]] bool has_owner(JobId job) const { return owners_.contains(job); }

  [[nodiscard]] ClientId owner_of(JobId job) const { return owners_.at(job); }

  // Forgets the client, and returns the jobs that were still its own.
  [[nodiscard]] std::vector<JobId> release(ClientId client);

 private:
  std::map<JobId, ClientId> owners_;
  std::set<std::pair<ClientId, JobId>> by_client_;
};

}  // namespace muster::controller
