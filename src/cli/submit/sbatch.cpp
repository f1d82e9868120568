#include <fmt/core.h>

#include "cli/commands.h"
#include "cli/submit/batch_request.h"
#include "cli/submit/job_watch.h"
#include "cli/submit/submission.h"

namespace muster::cli {
namespace {

constexpr std::string_view kSbatchFailed = "Batch job submission failed";

void announce(const JobOptions& options, const Submitted& submitted) {
  if (options.quiet) return;
  std::string line = fmt::format("{}{}", options.parsable ? "" : "Submitted batch job ", submitted.job);
  if (!options.clusters.empty()) line += (options.parsable ? ";" : " on cluster ") + submitted.cluster;
  print(line + "\n");
  flush_output();
}

// As in Slurm, a job that a signal ended gives 1. So does one that was stopped before it could fail.
Result<int> await_end(wire::Client client, JobId id) {
  MUSTER_ASSIGN(const std::optional<JobView> view,
                JobWatch(std::move(client), id, JobKind::kBatch).await(Milestone::kEnded));
  if (view->job.exit.code != 0) return view->job.exit.code;
  return view->job.state == JobState::kCompleted ? 0 : 1;
}

Checked<int> run_sbatch(Arguments arguments) {
  MUSTER_ASSIGN(const std::optional<JobOptions> request, batch_request(arguments));
  if (!request) return 0;
  const JobOptions& options = *request;

  Result<wire::Client> client = connect_for(options);
  if (!client) return fail_within(kSbatchFailed, client.error());
  MUSTER_ASSIGN(const Submitted submitted, submit(*client, options, kSbatchFailed));
  if (options.submit.trial) return 0;
  announce(options, submitted);
  if (!options.wait) return 0;
  return await_end(*std::move(client), submitted.job);
}

}  // namespace

int sbatch(Arguments arguments) { return conclude(run_sbatch(arguments)); }

}  // namespace muster::cli
