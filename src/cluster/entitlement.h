#pragma once

#include "cluster/core.h"
#include "model/policy_requests.h"

namespace muster::cluster {

// Who a request is for, and what it replaces.
struct Application {
  Uid owner{};
  bool by_admin{};          // An admin may use any reservation, and give a waiting job any time limit.
  const JobSpec* before{};  // Of an edited job. What it was granted then stands while its terms do.
};

// Decides under which account and QOS a request runs, in which partitions, and for how long at most.
// It asks about each user once, so keep one for many jobs.
class Entitlements {
 public:
  explicit Entitlements(const Core& core) : core_(core) {}

  // Fills in the account, QOS and time limit, and keeps the partitions that take the job. Returns warnings.
  [[nodiscard]] Result<std::vector<std::string>> settle(JobSpec& spec, const Application& application);

 private:
  class Case;

  const Person& person(Uid uid);
  const std::vector<Enrolment>& enrolments(Uid uid);

  const Core& core_;
  std::map<Uid, Person> people_;
  std::map<Uid, std::vector<Enrolment>> enrolments_;
};

// The longest time limit that the account, those above it and the QOS allow.
[[nodiscard]] Seconds longest_time(const Policy& policy, const JobSpec& spec);

// Warnings for a QOS or reservation that the request newly names, and that steers nothing on this cluster.
[[nodiscard]] std::vector<std::string> names_without_effect(const Policy& policy, const JobSpec& spec,
                                                            const JobSpec* before);

}  // namespace muster::cluster
