#include "scheduler/job_table.h"

#include <cstdlib>

namespace muster {

JobTable::JobTable(const JobTable& original) {
  for (const auto& [id, job] : original.jobs_) insert(job);
}

Job* JobTable::place_of(JobId id) const {
  const auto page = pages_.find(page_number(id));
  return page == pages_.end() ? nullptr : page->second.at(slot_of(id));
}

Job& JobTable::existing(JobId id) const {
  Job* job = place_of(id);
  if (job == nullptr) std::abort();
  return *job;
}

const Job& JobTable::insert(Job job) {
  const JobId id = job.id;
  Job& placed = jobs_.emplace_hint(jobs_.end(), id, std::move(job))->second;
  pages_[page_number(id)].at(slot_of(id)) = &placed;
  return placed;
}

void JobTable::erase(JobId id) {
  Page& page = pages_.at(page_number(id));
  page.at(slot_of(id)) = nullptr;
  if (page == Page{}) pages_.erase(page_number(id));
  jobs_.erase(id);
}

}  // namespace muster
