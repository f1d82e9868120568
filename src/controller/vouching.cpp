#include "controller/vouching.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/system.h"
#include "base/text.h"
#include "controller/requests.h"
#include "network/refusals.h"

namespace muster::controller {
namespace {

// To the kernel this id means "stay as you are", so no job may ever have it.
constexpr auto kNobody = static_cast<Uid>(-1);

std::unexpected<Error> refuse(std::string_view cause, std::string remedy) {
  return fail(Errc::kDenied, fmt::format("Access/permission denied: {}", cause), std::move(remedy));
}

// A host needs these to check itself, and anyone on it may know them.
bool describes_hosts(const wire::RequestBody& request) {
  return is_one_of<Ping, DescribeCluster, GetConfiguration, ListHosts, GetLive>(request);
}

// What every user of the cluster may read, and a site's scripts do as root.
bool is_public(const wire::RequestBody& request) {
  const auto* await = std::get_if<AwaitJob>(&request);
  const auto* explain = std::get_if<ExplainJob>(&request);
  return (explain != nullptr && !explain->unsubmitted) ||
         is_one_of<ListJobs, ListHistory, ListSteps, AwaitStep, GetUsage, DescribePolicy, AwaitNews, SearchJobs>(
             request) ||
         (await != nullptr && !await->take_over);
}

bool adds_credential_for_all_hosts(const wire::RequestBody& request) {
  const auto* add = std::get_if<AddCredential>(&request);
  return add != nullptr && (add->kind == CredentialKind::kSshKey || add->kind == CredentialKind::kToken);
}

Result<> check_login_host(const Visitor& visitor, const wire::RequestBody& request) {
  if (visitor.uid == 0) {
    return refuse(fmt::format("the login host {} does not vouch for root", visitor.host),
                  "run this as yourself, or on the controller's host");
  }
  if (visitor.gid == 0 && std::holds_alternative<Submit>(request)) {
    return refuse(fmt::format("the login host {} does not vouch for root's group", visitor.host),
                  "change to another group with `newgrp`");
  }
  return {};
}

Result<> check_compute_host(const cluster::Core& core, const Visitor& visitor, const wire::RequestBody& request) {
  const std::set<JobId>& jobs = core.inventory().find_host(visitor.host)->jobs;
  const bool submits = std::holds_alternative<Submit>(request);
  // These would outlast the job.
  if (is_one_of<AddCredential, RemoveCredential>(request))
    return refuse(fmt::format("keys and tokens cannot be changed from the compute host {}", visitor.host),
                  "run this on a login host");
  if (const auto* step = std::get_if<CreateStep>(&request); step != nullptr && visitor.uid == 0) {
    const JobRef& ref = step->job;
    const Job* job = ref.tasks.empty() ? core.state().find(ref.id) : core.state().find_task(ref.id, ref.tasks.front());
    if (job != nullptr && jobs.contains(job->id)) return {};
    return refuse(fmt::format("root on the compute host {} may run steps only in the jobs there", visitor.host),
                  "run this on the controller's host");
  }
  if (submits && visitor.uid == 0) {
    return refuse(fmt::format("root may not submit jobs from the compute host {}", visitor.host),
                  "submit as an ordinary user, or on the controller's host");
  }
  const auto is_theirs = [&](JobId id) { return core.job(id).uid == visitor.uid; };
  if (std::ranges::none_of(jobs, is_theirs)) {
    return refuse(fmt::format("{} has no job on the compute host {}, which vouches only for users who do",
                              user_name(visitor.uid), visitor.host),
                  visitor.uid == 0 ? "run this on the controller's host" : "run this on a login host");
  }
  if (submits &&
      std::ranges::none_of(jobs, [&](JobId id) { return is_theirs(id) && core.job(id).gid == visitor.gid; })) {
    return refuse(fmt::format("the compute host {} vouches only for the group that the user's job has", visitor.host),
                  "submit from a login host");
  }
  return {};
}

}  // namespace

Result<cluster::Caller> vouch(const cluster::Core& core, const std::set<Uid>& admins, const Visitor& visitor,
                              const wire::RequestBody& request) {
  cluster::Caller caller{
      .uid = visitor.uid, .gid = visitor.gid, .admin = admins.contains(visitor.uid), .host = visitor.host};
  if (visitor.host.empty()) return caller;

  const Member* member = core.find_member(visitor.host);
  if (member == nullptr) return refuse(fmt::format("the host {} has been removed", visitor.host), "use another host");
  if (visitor.is_agent || visitor.uid == kNobody || visitor.gid == kNobody) return refuse("that is no user", "");
  if (describes_hosts(request) || (visitor.uid == 0 && is_public(request)))
    return cluster::Caller{.uid = kNobody, .gid = kNobody};
  MUSTER_TRY(member->role == Role::kLogin ? check_login_host(visitor, request)
                                          : check_compute_host(core, visitor, request));
  caller.admin = caller.admin && member->role == Role::kLogin && member->admin;
  if (admins.contains(caller.uid) && !caller.admin && adds_credential_for_all_hosts(request)) {
    return refuse(fmt::format("an admin's key or token cannot be added from {}", visitor.host),
                  "use the controller's host");
  }
  return caller;
}

Result<> check_agent(const cluster::Core& core, const Visitor& visitor, const std::string& host, Uid owner) {
  if (visitor.host.empty() && visitor.uid != owner)
    return fail(Errc::kDenied, "Access/permission denied", "an agent runs as the controller's user");
  if (core.find_member(host) != nullptr ? visitor.is_agent && visitor.host == host : visitor.host.empty()) return {};
  network::log_refusal(visitor.host.empty() ? "a local agent" : visitor.host,
                       "it claims to be the agent of " + in_quotes(host));
  return fail(Errc::kDenied, "Access/permission denied", "only a host's own musterd can be its agent");
}

}  // namespace muster::controller
