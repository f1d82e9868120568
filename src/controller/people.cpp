#include "controller/people.h"

#include "base/system.h"

// Not built yet: groups, shares and enrolments.
namespace muster::controller {

Person look_up_person(Uid uid) { return {.uid = uid, .name = user_name(uid)}; }

PolicyView describe_policy(const cluster::Core& core, const cluster::Caller& /*caller*/,
                           const DescribePolicy& /*query*/) {
  PolicyView view{.cluster = core.settings().name, .policy = core.policy(), .time = core.now()};
  for (const Partition& partition : core.inventory().partitions()) view.partitions.push_back(partition.config);
  return view;
}

}  // namespace muster::controller
