#pragma once

#include <optional>
#include <vector>

#include "cli/follow/growing_file.h"
#include "cli/submit/job_watch.h"

namespace muster::cli {

struct OutputChoice {
  bool output = true;
  bool error = true;  // If both are chosen and have a file each, this one goes to standard error.
  std::optional<std::uint64_t> last_lines;
  bool quiet{};
};

// Copies the files of one batch job, or one task of an array, to this command's own streams.
class JobOutput {
 public:
  JobOutput(Job job, OutputChoice choice) : job_(std::move(job)), choice_(choice) {}

  // What is there now.
  [[nodiscard]] Result<> show();

  // And what comes, until the job has ended.
  [[nodiscard]] Result<> follow(JobWatch& watch);

 private:
  struct Stream {
    GrowingFile file;
    int target{};
    bool seen{};
  };

  [[nodiscard]] Result<> aim();
  [[nodiscard]] Result<bool> copy(std::optional<TimePoint> not_before = {});
  [[nodiscard]] Result<Job> follow_attempt(JobWatch& watch);
  [[nodiscard]] Result<> check_all_seen() const;
  void tell(std::string_view text) const;

  Job job_;
  OutputChoice choice_;
  std::vector<Stream> streams_;
};

}  // namespace muster::cli
