#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/step.h"
#include "wire/step_messages.h"

namespace muster::cli {

// How each task of a step has fared, and the words for it.
class TaskLedger {
 public:
  explicit TaskLedger(std::uint32_t tasks) : exits_(tasks) {}

  void note_exit(const std::string& host, const wire::TaskExited& task);

  [[nodiscard]] ExitStatus worst() const { return worst_; }
  [[nodiscard]] bool all_exited() const { return exited_ == exits_.size(); }
  [[nodiscard]] bool has_untold_failures() const { return !untold_.empty(); }

  // "n1: tasks 0-2: Exited with exit code 4", for the failures since the last call.
  [[nodiscard]] std::vector<std::string> tell_failures();

  // "task 1: running", "tasks 0,2: exited"...
  [[nodiscard]] std::vector<std::string> describe_states() const;

 private:
  std::vector<std::optional<ExitStatus>> exits_;
  std::map<std::pair<std::string, std::string>, std::vector<std::uint32_t>> untold_;  // By host and cause.
  std::size_t exited_ = 0;
  ExitStatus worst_;
};

}  // namespace muster::cli
