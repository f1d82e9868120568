#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "model/job.h"

// The patterns of --input, --output and --error.
namespace muster {

// Whose file it is, within a job. The defaults stand for the batch script.
struct StreamOwner {
  std::string_view user;
  std::string_view host;
  StepId step = StepId::kBatch;
  std::uint32_t node{};  // The host's place in the step.
  std::uint32_t task{};
};

// Replaces %j %A %a %x %u %N %n %t %s %J and %%; "%4j" pads with zeros. A pattern with a backslash is taken as it
// stands, less its backslashes. The result may be relative.
[[nodiscard]] std::string expand_file_pattern(std::string_view pattern, const Job& job, const StreamOwner& owner);

// Whether tasks or hosts each get a file of their own.
[[nodiscard]] bool names_many_files(std::string_view pattern);

// Whether this attempt adds to its output files. If not, it empties them first.
[[nodiscard]] bool appends(const Job& job, OpenMode mode);

struct StreamPaths {
  std::string input;
  std::string output;
  std::string error;
};

// The absolute paths of a batch job's streams, with the defaults filled in.
[[nodiscard]] StreamPaths batch_stream_paths(const Job& job, std::string_view user);

}  // namespace muster
