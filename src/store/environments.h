#pragma once

#include <map>
#include <span>
#include <string>
#include <unordered_map>

#include "model/job_spec.h"
#include "store/database.h"

namespace muster::store {

// Writes which submissions are live, and their environments. Those from one shell have the same, which is most of what
// a job takes in the store, so they share a row. It is deleted with the last of them.
class Environments {
 public:
  static constexpr std::size_t kMostRememberedBytes = 8 << 20;

  explicit Environments(Database& database) : database_(database) {}

  [[nodiscard]] Result<> add(JobId submission, const Inheritance& inheritance);
  [[nodiscard]] Result<> retire(std::span<const JobId> submissions);

  // Around each try at a commit. If the last was not stored, nothing is known any more.
  void begin_try();
  void note_stored() { is_in_doubt_ = false; }

 private:
  // A commit cannot ask the store, so a row is known to be there only while the latest submission to use it is live.
  struct Known {
    std::int64_t row{};
    JobId latest_user{};
  };

  void forget_that_of(JobId submission);

  Database& database_;
  std::unordered_map<std::string, Known> by_record_;
  std::map<JobId, const std::string*> by_latest_user_;
  std::size_t remembered_bytes_ = 0;
  bool is_in_doubt_ = false;
};

}  // namespace muster::store
