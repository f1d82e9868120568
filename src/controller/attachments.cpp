#include "controller/attachments.h"

#include <algorithm>

namespace muster::controller {

void ParkedCalls::park(JobId job, Call call) {
  const ClientId client = call.client;
  withdraw(client);
  by_job_.emplace(job, client);
  calls_[client] = std::pair(job, std::move(call));
}

void ParkedCalls::withdraw(ClientId client) {
  if (const auto entry = calls_.extract(client)) by_job_.erase({entry.mapped().first, client});
}

std::vector<Call> ParkedCalls::wake(JobId job) {
  std::vector<Call> woken;
  for (auto at = by_job_.lower_bound({job, {}}); at != by_job_.end() && at->first == job; at = by_job_.erase(at)) {
    woken.push_back(std::move(calls_.extract(at->second).mapped().second));
  }
  return woken;
}

std::vector<Call> ParkedCalls::wake(const Changes& changes) {
  std::vector<Call> woken;
  const auto wake_for = [&](JobId job) { std::ranges::move(wake(job), std::back_inserter(woken)); };
  for (const Job& job : changes.jobs) {
    wake_for(job.id);
    wake_for(job.submission());
  }
  for (const Step& step : changes.steps) wake_for(step.attempt.job);
  return woken;
}

std::vector<Call> ParkedCalls::wake_all() {
  std::vector<Call> woken;
  woken.reserve(calls_.size());
  for (auto& [client, parked] : std::exchange(calls_, {})) woken.push_back(std::move(parked.second));
  by_job_.clear();
  return woken;
}

void Owners::take_over(JobId job, ClientId client) {
  if (!has_owner(job) || owner_of(job) < client) assign(job, client);
}

void Owners::assign(JobId job, ClientId client) {
  if (const auto old = owners_.find(job); old != owners_.end()) by_client_.erase({old->second, job});
  owners_[job] = client;
  by_client_.emplace(client, job);
}

std::vector<JobId> Owners::release(ClientId client) {
  std::vector<JobId> jobs;
  for (auto at = by_client_.lower_bound({client, {}}); at != by_client_.end() && at->first == client;
       at = by_client_.erase(at)) {
    owners_.erase(at->second);
    jobs.push_back(at->second);
  }
  return jobs;
}

}  // namespace muster::controller
