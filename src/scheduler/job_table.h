#pragma once

#include <array>
#include <bitset>
#include <map>
#include <unordered_map>

#include "model/job.h"

namespace muster {

// Jobs in order of id. A job stays where it is until it is erased.
class JobTable {
 public:
  JobTable() = default;
  JobTable(const JobTable& original);
  JobTable& operator=(const JobTable& original) { return *this = JobTable(original); }
  JobTable(JobTable&&) = default;
  JobTable& operator=(JobTable&&) = default;
  ~JobTable() = default;

  [[nodiscard]] const std::map<JobId, Job>& in_order() const { return jobs_; }
  [[nodiscard]] const Job* find(JobId id) const { return place_of(id); }

  // These three take the id of a job that is there.
  [[nodiscard]] const Job& at(JobId id) const { return existing(id); }
  [[nodiscard]] Job& at(JobId id) { return existing(id); }
  void erase(JobId id);

  const Job& insert(Job job);

 private:
  // Among a million jobs, a search of the tree misses the processor's cache a dozen times, and one of these once.
  static constexpr std::size_t kPageSize = 64;
  using Place = std::map<JobId, Job>::iterator;
  struct Page {
    std::bitset<kPageSize> is_taken;
    std::array<Place, kPageSize> places;
  };

  [[nodiscard]] static std::uint64_t page_number(JobId id) { return std::to_underlying(id) / kPageSize; }
  [[nodiscard]] static std::size_t slot_of(JobId id) { return std::to_underlying(id) % kPageSize; }
  [[nodiscard]] Job* place_of(JobId id) const;
  [[nodiscard]] Job& existing(JobId id) const;

  std::map<JobId, Job> jobs_;
  std::unordered_map<std::uint64_t, Page> pages_;
};

}  // namespace muster
