#include "cli/submit/submission.h"

#include <fmt/core.h>

#include "base/files.h"
#include "base/system.h"
#include "base/text.h"
#include "cli/common/connection.h"
#include "cli/submit/container_options.h"
#include "cli/submit/host_options.h"
#include "cli/submit/request_shape.h"

namespace muster::cli {
namespace {

std::string describe_estimate(JobId job, const StartEstimate& estimate) {
  const std::string when = estimate.time ? format_time(*estimate.time) : "an unknown time";
  return fmt::format("Job {} to start at {} using {} processors on nodes {} in partition {}", job, when,
                     count_of(totals_of(estimate.allocation).cpus), hostlist_of(estimate.allocation),
                     estimate.partition);
}

}  // namespace

Result<> complete_request(JobOptions& options, Arguments arguments, std::string_view default_name) {
  JobSpec& spec = options.spec();
  MUSTER_TRY(settle_hosts(options));
  MUSTER_TRY(settle_shape(options));
  if (spec.name.empty() || options.inherited("job-name")) spec.name = default_name;
  if (!spec.work_dir.starts_with('/')) {
    MUSTER_ASSIGN(const std::string folder, current_folder());
    spec.work_dir = spec.work_dir.empty() ? folder : absolute_path(spec.work_dir, folder);
  }
  MUSTER_TRY(settle_container(options));
  spec.submit_host = this_host_name();
  options.submit.payload.submit_line = fmt::format("{} {}", command_name(), join(arguments, " "));
  for (const std::string& remark : options.remarks) inform(options, remark);
  return {};
}

Result<wire::Client> connect_for(const JobOptions& options) {
  MUSTER_ASSIGN(wire::Client client, wire::Client::connect());
  if (!options.clusters.empty()) MUSTER_TRY(check_clusters(client, options.clusters));
  return client;
}

Result<Submitted> submit(wire::Client& client, const JobOptions& options, std::string_view failed) {
  Result<Submitted> submitted = client.call(options.submit);
  if (!submitted) return fail_within(options.submit.trial ? "allocation failure" : failed, submitted.error());
  for (const std::string& warning : submitted->warnings) inform(options, "warning: " + warning);
  if (submitted->estimate) note(describe_estimate(submitted->job, *submitted->estimate));
  return submitted;
}

void inform(const JobOptions& options, std::string_view text) {
  if (!options.quiet) note(text);
}

}  // namespace muster::cli
