// Reads each input as a batch script, and as a command line with a word on each line.

#include <cstdint>
#include <cstdlib>

#include "base/text.h"
#include "cli/control/update.h"
#include "cli/submit/batch_script.h"
#include "cli/submit/inheritance.h"
#include "cli/submit/request_shape.h"

namespace muster::cli {
namespace {

Checked<> read_options(const OptionReader& reader) {
  MUSTER_ASSIGN(JobOptions options, reader.options(TimePoint{}));
  MUSTER_TRY(settle_shape(options));
  const Resources& asked = options.resources();
  if (asked.min_nodes > asked.max_nodes || (asked.tasks != 0 && asked.min_nodes > asked.tasks)) std::abort();
  MUSTER_TRY(apply_export(options.exported, Environment()));
  return {};
}

Checked<> read_script(std::string_view text) {
  OptionReader reader(Submitter::kSbatch);
  MUSTER_ASSIGN(const BatchScript script, parse_batch_script(std::string(text)));
  MUSTER_TRY(reader.add_directives(script.directives));
  return read_options(reader);
}

Checked<> read_command_line(Submitter submitter, Arguments words) {
  OptionReader reader(submitter);
  MUSTER_TRY(reader.add_command_line(words));
  return read_options(reader);
}

void expect_cause(const Checked<>& outcome) {
  if (!outcome && outcome.error().error.cause.empty()) std::abort();
}

void read_every_way(std::string_view text) {
  expect_cause(read_script(text));
  const std::vector<std::string_view> lines = split(text, '\n');
  const std::vector<std::string> words(lines.begin(), lines.end());
  for (const Submitter submitter : {Submitter::kSbatch, Submitter::kSalloc, Submitter::kSrun}) {
    expect_cause(read_command_line(submitter, words));
  }
  (void)parse_update(words);
  // An empty filter would reach every job.
  const Result<JobFilter> filter = parse_job_selection(words);
  if (filter && filter->jobs.empty() && filter->names.empty()) std::abort();
}

}  // namespace
}  // namespace muster::cli

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  muster::cli::read_every_way({reinterpret_cast<const char*>(data), size});
  return 0;
}
