#pragma once

#include "cluster/core.h"
#include "scheduler/schedule.h"

// A job's way from waiting to ended, and back by a requeue.
namespace muster::cluster {

struct Ending {
  JobState outcome{};  // kRequeued to run it again.
  Reason reason{};
  std::optional<Uid> by;
  std::optional<ExitStatus> exit;
  std::optional<TimePoint> time;  // If it was not now.
};

// For a job that ended by itself.
[[nodiscard]] Ending ending_for(ExitStatus exit);

// The record that has only the task that a plan is for. That uses up the booking.
[[nodiscard]] JobId isolate_first_task(Core& core, JobId id);

// Gives the job its allocation, and returns its id. launch_job() must follow in the same turn.
[[nodiscard]] JobId start_job(Core& core, Start start);
void launch_job(Core& core, JobId id);

// Sends the job's --signal, and lets it read why.
void send_warning(Core& core, const Job& job, StopCause cause, TimePoint stop_time);

// A job with a --signal gets that, and runs on until the deadline. Any other gets TERM now, and KILL then.
void preempt_job(Core& core, JobId id, const Eviction& eviction);
void end_preempted_job(Core& core, JobId id);

void end_job_at_time_limit(Core& core, JobId id);

// A waiting job ends at once. A started one is completing until each of its hosts has let go of it.
void end_job(Core& core, JobId id, const Ending& given);

// Gives an ended job a new attempt.
void requeue_ended_job(Core& core, JobId id);

// The batch script has ended, but its host is held until the epilog has.
void take_early_result(Core& core, const std::string& host, const AttemptEnded& report);

// Takes in that nothing of the attempt is left on the host.
void release_host(Core& core, const std::string& host, const AttemptEnded& report);

// Ends or requeues a job because one of its hosts has failed.
void fail_for_host(Core& core, JobId id, std::string_view host);

// The same because one of its devices has. The cause stays in the attempt's record, and goes to its output.
void fail_for_device(Core& core, JobId id, const std::string& cause);

// An exclusive job also holds devices that it has not asked for, and may never touch.
[[nodiscard]] bool asks_for_devices(const Job& job);

// Whether it can be requeued through no wish of its owner's.
[[nodiscard]] bool may_run_again(const Job& job);

// Sends a host all that it must know of a job, as if it had heard nothing since the launch.
void remind_host(Core& core, const Job& job, const std::string& host, bool launch);

// Sends the order to each host that still holds part of the allocation.
void send_to_hosts(Core& core, const Allocation& allocation, const Order& order);

}  // namespace muster::cluster
