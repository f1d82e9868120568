#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "model/job_environment.h"

namespace muster::cli {

// A child of this command: salloc's shell, or srun's --prolog.
class LocalCommand {
 public:
  // The first word is looked for along PATH.
  [[nodiscard]] static Result<LocalCommand> start(std::vector<std::string> words, const Environment& environment,
                                                  const std::string& folder);

  // Must not be called again once either has given a status.
  [[nodiscard]] std::optional<ExitStatus> poll() const;
  [[nodiscard]] ExitStatus wait() const;

  void signal(int number) const;

 private:
  explicit LocalCommand(pid_t pid) : pid_(pid) {}

  pid_t pid_;
};

}  // namespace muster::cli
