#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "model/step.h"
#include "wire/step_messages.h"

namespace muster::cli {

// How each task of a step has fared, and the words for it.
class TaskLedger {
 public:
  // With `gpu_by_place`, a host's nth task uses its nth GPU, though it sees them all.
  TaskLedger(Step step, bool gpu_by_place)
      : step_(std::move(step)), gpu_by_place_(gpu_by_place), exits_(totals_of(step_.allocation).tasks) {}

  void note_exit(const std::string& host, const wire::TaskExited& task);
  void note_if_first_failure(const wire::TaskExited& task);
  void note_abort(std::uint32_t rank, int code);

  // A deserter has exited without MPI_Finalize, so the other ranks would wait for it for ever.
  void note_finalize(std::uint32_t rank);
  [[nodiscard]] bool has_deserter() const { return !deserters_.empty(); }
  [[nodiscard]] bool blame_deserter();

  // "the first to fail was rank 3 on n2, GPU 1 (a100): Killed". Absent for a step of one task.
  [[nodiscard]] std::optional<std::string> first_failure() const { return first_failure_; }

  [[nodiscard]] ExitStatus worst() const { return worst_; }
  [[nodiscard]] bool all_exited() const { return exited_ == exits_.size(); }
  [[nodiscard]] bool has_untold_failures() const { return !untold_.empty(); }

  // "n1: tasks 0-2: Exited with exit code 4", for the failures since the last call.
  [[nodiscard]] std::vector<std::string> tell_failures();

  // "task 1: running", "tasks 0,2: exited"...
  [[nodiscard]] std::vector<std::string> describe_states() const;

 private:
  void blame(std::uint32_t rank, std::vector<std::uint32_t> gpus, std::string_view cause);

  Step step_;
  bool gpu_by_place_;
  std::optional<std::string> first_failure_;
  std::vector<std::optional<ExitStatus>> exits_;
  std::map<std::pair<std::string, std::string>, std::vector<std::uint32_t>> untold_;  // By host and cause.
  std::set<std::uint32_t> finalized_;
  std::set<std::uint32_t> deserters_;
  std::size_t exited_ = 0;
  ExitStatus worst_;
};

}  // namespace muster::cli
