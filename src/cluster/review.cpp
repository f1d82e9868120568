#include "cluster/review.h"

#include <algorithm>
#include <unordered_set>

#include <fmt/core.h>

#include "base/text.h"
#include "cluster/entitlement.h"
#include "cluster/job_defaults.h"
#include "cluster/submit.h"
#include "scheduler/request_hash.h"

namespace muster::cluster {
namespace {

bool lets_everyone_run(const Core& core) {
  const auto is_open = [](const Partition& partition) { return partition.config.policy.open_to.empty(); };
  return core.policy().accounts.empty() && core.policy().qos.empty() &&
         std::ranges::all_of(core.inventory().partitions(), is_open);
}

// All of a job that its review depends on. It points into the job's spec.
auto case_of(const Job& job) {
  const JobSpec& spec = *job.spec;
  return std::tuple(job.uid, &*spec.resources, spec.time_limit, std::string_view(spec.account), spec.qos(),
                    spec.recorded_value("reservation"), spec.in_reservation, spec.defaulted.account, spec.defaulted.qos,
                    spec.defaulted.time_limit);
}

using ReviewCase = decltype(case_of(Job()));

struct ByOwnerAndRequest {
  std::size_t operator()(const ReviewCase& each) const noexcept {
    return hash_of_request(std::get<const Resources*>(each), std::get<Uid>(each),
                           std::get<std::optional<Seconds>>(each));
  }
};

void review(Core& core, const Job& job, Entitlements& entitlements) {
  // A partition that has left the configuration may come back, and the scheduler passes over it until then.
  const auto is_gone = [&](const std::string& name) { return core.inventory().find_partition(name) == nullptr; };
  JobSpec before = *job.spec;
  std::erase_if(before.resources.edit().partitions, is_gone);
  if (before.resources->partitions.empty()) return;

  JobSpec spec = before;
  forget_default_terms(spec);
  const auto settled = entitlements.settle(spec, {.owner = job.uid, .before = &before});
  const std::string problem = settled ? "" : describe(settled.error());
  const bool differs = settled && (spec.account != before.account || spec.qos() != before.qos() ||
                                   spec.time_limit != before.time_limit || spec.resources != before.resources);
  if (!differs && problem == job.problem.str()) return;
  core.change_job(job.id, [&](Job& changed) {
    changed.problem = problem;
    if (!differs) return;
    changed.time_limit = expected_time_limit(core, spec);
    changed.spec = std::make_shared<const JobSpec>(std::move(spec));
  });
}

}  // namespace

std::optional<std::string> review_waiting_jobs(Core& core, std::optional<Uid> only_of) {
  Entitlements entitlements(core);
  const bool is_open = lets_everyone_run(core);
  std::vector<std::string> barred;
  std::unordered_set<ReviewCase, ByOwnerAndRequest> in_order;
  for (const auto& [id, job] : core.state().jobs()) {
    if (job.state != JobState::kPending || job.uid != only_of.value_or(job.uid) || (is_open && !job.is_barred()))
      continue;
    if (!job.is_barred() && in_order.contains(case_of(job))) continue;
    const std::shared_ptr<const JobSpec> before = job.spec;
    review(core, job, entitlements);
    if (job.is_barred()) {
      barred.push_back(display_id(job));
    } else if (job.spec == before) {
      in_order.insert(case_of(job));
    }
  }
  if (barred.empty()) return std::nullopt;
  return fmt::format("the policy no longer lets the waiting job{} {} start; `muster why JOB` gives the cause",
                     barred.size() == 1 ? "" : "s", some_of(barred));
}

void review_job(Core& core, JobId id) {
  const Job& job = core.job(id);
  if (job.state != JobState::kPending || (lets_everyone_run(core) && !job.is_barred())) return;
  Entitlements entitlements(core);
  review(core, job, entitlements);
}

}  // namespace muster::cluster
