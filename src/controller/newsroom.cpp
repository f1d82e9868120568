#include "controller/newsroom.h"

#include <algorithm>
#include <set>
#include <span>

#include "model/job_filter.h"

namespace muster::controller {

void Newsroom::follow(const Changes& changes) {
  const bool of_hosts = !changes.hosts.empty() || !changes.partitions.empty() || !changes.members.empty() ||
                        !changes.checkups.empty() || !changes.devices.empty() || !changes.reservations.empty() ||
                        !changes.forgotten_reservations.empty();
  if (of_hosts) note_hosts();
  if (!changes.petitions.empty()) petitions_ = ++serial_;
  if (changes.jobs.empty()) return;

  ++serial_;
  if (changes.jobs.size() > kMostJobs) forgotten_job_ = serial_;
  for (const Job& job : std::span(changes.jobs).last(std::min(changes.jobs.size(), kMostJobs))) {
    // A record of many tasks goes by its array's id, since their list can be long.
    const JobRef ref{.id = job.submission(),
                     .tasks = job.array && job.task_count() == 1 ? job.array->tasks : IndexSet()};
    jobs_.emplace_back(serial_, JobNews{.id = job.id, .name = format_job_ref(ref), .uid = job.uid, .state = job.state});
  }
  for (; jobs_.size() > kMostJobs; jobs_.pop_front()) forgotten_job_ = std::max(forgotten_job_, jobs_.front().first);
}

std::optional<News> Newsroom::since(std::uint64_t serial) const {
  if (serial == serial_) return std::nullopt;
  if (serial < everything_ || serial > serial_) return News{.serial = serial_, .everything = true};
  News news{.serial = serial_,
            .more_jobs = forgotten_job_ > serial,
            .hosts = hosts_ > serial,
            .petitions = petitions_ > serial};
  std::set<JobId> told;
  for (auto entry = jobs_.rbegin(); entry != jobs_.rend() && entry->first > serial; ++entry) {
    if (told.insert(entry->second.id).second) news.jobs.push_back(entry->second);
  }
  return news;
}

}  // namespace muster::controller
