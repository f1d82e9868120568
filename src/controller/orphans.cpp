#include "controller/orphans.h"

#include <algorithm>

namespace muster::controller {
namespace {

constexpr Seconds kLeastWaitAfterRestart{60};
constexpr Seconds kCatchingUp{5};

}  // namespace

void Orphans::await_all() {
  const cluster::Core& core = ledger_.core();
  const Seconds patience =
      std::max(kLeastWaitAfterRestart, core.config().network ? core.settings().host_lost_wait : Seconds{0});
  for (const auto& [id, job] : core.state().jobs()) {
    if (job.spec->kind != JobKind::kBatch) await_owner(id, patience);
  }
}

void Orphans::owner_gone(ClientId client, bool was_cut) {
  for (const JobId job : owners_.release(client))
    was_cut ? await_owner(job, ledger_.core().settings().host_lost_wait) : abandon_(job);
}

void Orphans::follow(const Changes& committed) {
  for (const Job& job : committed.jobs) {
    if (job.only_step_exit && is_active(job.state) && !owners_.has_owner(job.id)) await_owner(job.id, Seconds{0});
  }
}

// An srun that has seen its step to the end has only its exit status left to say, and the step has said that.
void Orphans::await_owner(JobId id, Seconds patience) {
  const Job* job = ledger_.core().state().find(id);
  deadlines_.set(id, current_time() + (job != nullptr && job->only_step_exit ? Seconds{0} : patience));
  timer_.start(Milliseconds{0}, [this] { take_due(); });
}

void Orphans::take_due() {
  const TimePoint now = current_time();
  // A controller that was itself held up first hears those who have called meanwhile.
  const bool was_held_up = deadlines_.next().value_or(now) + kCatchingUp < now;
  while (const std::optional<JobId> job = deadlines_.take_due(now)) {
    if (owners_.has_owner(*job)) continue;
    was_held_up ? deadlines_.set(*job, now + kCatchingUp) : abandon_(*job);
  }
  if (const auto next = deadlines_.next()) timer_.start(*next - current_time(), [this] { take_due(); });
}

}  // namespace muster::controller
