#pragma once

#include <optional>

#include "model/queries.h"
#include "wire/client.h"

namespace muster::cli {

// What may end a wait early.
struct Interruption {
  int fd = -1;  // When it becomes readable.
  std::optional<TimePoint> time;
};

// Waits until `fd` is readable; false if the interruption comes first.
[[nodiscard]] bool wait_readable(int fd, const Interruption& interruption);

// Follows one job, and keeps hold of an interactive one, across restarts of the controller.
class JobWatch {
 public:
  JobWatch(wire::Client client, JobId job, JobKind kind) : client_(std::move(client)), job_(job), kind_(kind) {}

  // Gives nothing if interrupted; calling again then goes on with the same wait.
  [[nodiscard]] Result<std::optional<JobView>> await(Milestone milestone, const Interruption& interruption = {});

  // From here on it follows another job, or one task of an array. With `attempt`, a later one ends a wait too.
  void turn_to(JobId job, std::optional<std::uint32_t> task, std::optional<std::uint32_t> attempt);

  // Ends an interactive job with its command's status.
  [[nodiscard]] Result<> finish(ExitStatus exit);
  [[nodiscard]] Result<> cancel();

  [[nodiscard]] Result<StepCreated> create_step(const StepSpec& spec);
  [[nodiscard]] JobId job() const { return job_; }

 private:
  // Errc::kBusy if the patience passes with the connection still open.
  template <class Question>
  [[nodiscard]] Result<typename Question::Reply> ask(const Question& question, std::optional<Seconds> patience = {});
  [[nodiscard]] bool reconnect(const Interruption& interruption, bool announce);

  std::optional<wire::Client> client_;  // Absent while the controller is away.
  JobId job_;
  JobKind kind_;
  std::optional<std::uint32_t> task_;
  std::optional<std::uint32_t> attempt_;
  std::optional<Milestone> awaited_;  // Asked on this connection, and not yet answered.
};

}  // namespace muster::cli
