#include "scheduler/job_table.h"

#include <cstdlib>

namespace muster {

JobTable::JobTable(const JobTable& original) {
  for (const auto& [id, job] : original.jobs_) insert(job);
}

Job* JobTable::place_of(JobId id) const {
  const auto page = pages_.find(page_number(id));
  if (page == pages_.end() || !page->second.is_taken[slot_of(id)]) return nullptr;
  return &page->second.places.at(slot_of(id))->second;
}

Job& JobTable::existing(JobId id) const {
  Job* job = place_of(id);
  if (job == nullptr) std::abort();
  return *job;
}

const Job& JobTable::insert(Job job) {
  const JobId id = job.id;
  Page& page = pages_[page_number(id)];
  page.is_taken.set(slot_of(id));
  return (page.places.at(slot_of(id)) = jobs_.emplace_hint(jobs_.end(), id, std::move(job)))->second;
}

void JobTable::erase(JobId id) {
  Page& page = pages_.at(page_number(id));
  jobs_.erase(page.places.at(slot_of(id)));
  if (page.is_taken.reset(slot_of(id)).none()) pages_.erase(page_number(id));
}

}  // namespace muster
