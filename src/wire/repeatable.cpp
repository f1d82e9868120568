#include "wire/repeatable.h"

namespace muster::wire {

bool is_query(const RequestBody& request) {
  return is_one_of<Ping, ListJobs, ListHistory, ListSteps, GetPayload, AwaitJob, AwaitStep, DescribeCluster, ListHosts,
                   GetConfiguration, ListAudit, GetLive, GetUsage, ExplainJob, DescribePolicy, ListPetitions,
                   GetStanding, ListNotices, AwaitNews, SearchJobs, ListCredentials, AwaitRevocation, ListPilots>(
      request);
}

bool is_repeatable(const RequestBody& request) {
  if (const auto* step = std::get_if<CreateStep>(&request)) return step->spec.token != 0;
  if (std::holds_alternative<AwaitNews>(request)) return false;  // Each leader numbers the news anew.
  // A filter that names no jobs might catch some that have come since.
  if (const auto* change = std::get_if<ChangeJobs>(&request)) {
    return !change->filter.jobs.empty() &&
           (std::holds_alternative<CancelJob>(change->action) || std::holds_alternative<HoldJob>(change->action));
  }
  return is_query(request) ||
         is_one_of<Submit, FinishJob, SetPartitionState, RecheckHosts, Reload, EnterJob, ChooseJob>(request);
}

}  // namespace muster::wire
