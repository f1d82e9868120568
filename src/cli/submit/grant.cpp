#include "cli/submit/grant.h"

#include <fmt/core.h>

#include "cli/submit/signal_queue.h"
#include "cli/submit/submission.h"

namespace muster::cli {
namespace {

void announce_wait(const JobOptions& options, JobId job, bool is_salloc) {
  if (options.submit.hold)
    inform(options, fmt::format("Job is in held state; `scontrol release {}` lets it start", job));
  if (is_salloc) inform(options, fmt::format("Pending job allocation {}", job));
  inform(options, fmt::format("job {} queued and waiting for resources", job));
}

}  // namespace

std::unexpected<Failure> too_busy(std::string_view failed) {
  return std::unexpected(Failure({.code = Errc::kBusy,
                                  .cause = fmt::format("{}: Requested nodes are busy", failed),
                                  .remedy = "leave out --immediate to wait for them"},
                                 status_from_variable("SLURM_EXIT_IMMEDIATE", kRefusedStatus)));
}

Checked<Job> await_grant(JobWatch& watch, const Submitted& submitted, const JobOptions& options,
                         std::string_view failed) {
  SignalQueue signals({SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2});
  Interruption interruption{.fd = signals.fd()};
  if (options.immediate && !submitted.started) {
    interruption.time = current_time() + *options.immediate;
  }
  const bool announced = !submitted.started && options.immediate != Seconds{0};
  if (announced) announce_wait(options, submitted.job, command_name() == "salloc");

  MUSTER_ASSIGN(const std::optional<JobView> view, watch.await(Milestone::kStarted, interruption));
  if (!view) {
    MUSTER_TRY(watch.cancel());
    if (!signals.take()) return too_busy(failed);
    return fail(Errc::kEnded,
                fmt::format("Job allocation {} has been revoked: Job aborted due to signal", submitted.job));
  }
  if (!is_active(view->job.state)) {
    inform(options, "Job has been cancelled");
    return fail(Errc::kEnded,
                fmt::format("{}: Job/step already completing or completed: job {} is {}", failed, submitted.job,
                            name_of(view->job.settled_state())),
                fmt::format("`scontrol show job {}` says why", submitted.job));
  }
  if (announced) inform(options, fmt::format("job {} has been allocated resources", submitted.job));
  return view->job;
}

}  // namespace muster::cli
