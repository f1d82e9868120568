#include "cluster/members.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/hostlist.h"
#include "base/limits.h"
#include "base/text.h"
#include "cluster/access.h"
#include "cluster/fitness.h"
#include "cluster/lifecycle.h"
#include "cluster/steps.h"
#include "model/config_entry.h"

namespace muster::cluster {
namespace {

constexpr std::size_t kMostInvitations = 10'000;
constexpr std::chrono::days kLongestInvitation{366};
constexpr std::chrono::days kExpiredKeptFor{30};  // So that a late token is called expired, and not unknown.
constexpr const char* kInviteAgain = "get a new line with `muster invite` on the controller's host";

bool is_plausible(const Hardware& hardware) {
  constexpr std::size_t kMostNumaNodes = 1024;
  const auto is_short = [](const NumaNode& node) { return node.cpus.size() <= limits::kPathBytes; };
  return hardware.cpus >= kWhole && hardware.cpus <= whole(limits::kCount) && hardware.memory.value > 0 &&
         hardware.memory.value <= limits::kMemoryMebibytes && hardware.numa_nodes.size() <= kMostNumaNodes &&
         std::ranges::all_of(hardware.numa_nodes, is_short);
}

Result<> check_name_is_free(const Core& core, const std::string& name, Role role) {
  constexpr const char* kRename = "join under another name with --name";
  if (!is_name(name)) {
    return fail(Errc::kBadValue, in_quotes(name) + " is not a valid name for a host",
                "give --name with letters, digits, '.', '_' and '-'");
  }
  if (core.find_member(name) != nullptr) {
    return fail(Errc::kWrongState, fmt::format("a host called {} has joined already", name),
                fmt::format("if this one replaces it, first run `muster hosts remove {}`; or else {}", name, kRename));
  }
  const auto declared = std::ranges::find(core.config().hosts, name, &HostConfig::name);
  if (declared == core.config().hosts.end()) return {};
  if (declared->is_for_pilots()) return fail(Errc::kWrongState, name + " is a name that pilots take", kRename);
  if (declared->local || core.is_connected(name)) {
    return fail(Errc::kWrongState, fmt::format("{} is a host on the controller's own machine", name), kRename);
  }
  if (role == Role::kCompute) return {};
  return fail(Errc::kWrongState,
              fmt::format("muster.toml declares {} as a compute host, and the token is for a login host", name),
              kRename);
}

// The jobs that have their srun or salloc on the host, or that of a step.
std::vector<JobId> jobs_driven_from(const Core& core, const std::string& host) {
  std::vector<JobId> jobs;
  for (const auto& [id, job] : core.state().jobs()) {
    if (job.state > JobState::kSuspended) continue;
    if (job.origin.str() == host || std::ranges::count(core.steps_of(id), host, &Step::origin) > 0) jobs.push_back(id);
  }
  return jobs;
}

// A step's pass would otherwise let the host go on using it.
void end_what_it_drives(Core& core, const Caller& caller, const std::string& host) {
  for (const JobId id : jobs_driven_from(core, host)) {
    for (const Step* step : core.steps_of(id)) {
      if (step->origin == host) stop_step(core, *step, JobState::kCancelled);
    }
    if (core.job(id).origin.str() == host) end_job(core, id, {.outcome = JobState::kCancelled, .by = caller.uid});
  }
}

Result<> check_removable(const Core& core, const std::string& name, bool force) {
  const Host* host = core.inventory().find_host(name);
  if (core.find_member(name) == nullptr) {
    if (host != nullptr) {
      return fail(Errc::kBadValue, fmt::format("{} has not joined: it is declared in muster.toml", name),
                  "take it out there, and run `muster reload`");
    }
    return fail(Errc::kNotFound, "there is no host " + in_quotes(name), "`muster hosts` lists them");
  }
  if (force) return {};
  if (host == nullptr || host->jobs.empty()) {
    const std::vector<JobId> driven = jobs_driven_from(core, name);
    if (driven.empty()) return {};
    return wrong_state(fmt::format("srun or salloc is in use on {}, as for job {}", name, driven.front()),
                       "let those end, or add --force to cancel them");
  }
  return wrong_state(fmt::format("{} is running jobs, such as {}", name, *host->jobs.begin()),
                     fmt::format("let them end with `scontrol update NodeName={} State=DRAIN Reason=leaving`, or add "
                                 "--force to treat them as on a lost host",
                                 name));
}

}  // namespace

Result<TimePoint> add_invitation(Core& core, const Caller& caller, const Invite& request, std::string digest) {
  MUSTER_TRY(check_admin(caller, "invite a host"));
  if (request.role > Role::kLogin || (request.admin && request.role != Role::kLogin)) {
    return fail(Errc::kBadValue, "only a login host can carry admins' rights",
                "add --role=login, or leave out --admin");
  }
  if (request.lifetime <= Seconds{0} || request.lifetime > kLongestInvitation) {
    return fail(Errc::kBadValue, "a token lasts from a second to a year", "give --expires a time such as 2h or 7d");
  }
  if (request.uses == 0 || request.uses > limits::kHostlistNames) {
    return fail(Errc::kBadValue, fmt::format("a token serves from 1 to {} hosts", limits::kHostlistNames),
                "change --uses");
  }
  std::vector<std::string> old;
  for (const auto& [key, invitation] : core.invitations()) {
    if (invitation.expiry + kExpiredKeptFor < core.now()) old.push_back(key);
  }
  for (std::string& key : old) core.forget_invitation(std::move(key));
  if (core.invitations().size() >= kMostInvitations) {
    return fail(Errc::kTooLarge, fmt::format("{} tokens have been made lately, the limit", kMostInvitations),
                "let one serve many hosts with --uses");
  }
  const TimePoint expiry = core.now() + request.lifetime;
  core.put_invitation({.digest = std::move(digest),
                       .role = request.role,
                       .admin = request.admin,
                       .expiry = expiry,
                       .uses_left = request.uses,
                       .by = caller.uid,
                       .standby = request.standby});
  return expiry;
}

Result<const Invitation*> find_invitation(const Core& core, std::string_view digest) {
  const auto found = core.invitations().find(digest);
  if (found == core.invitations().end())
    return fail(Errc::kDenied, "the token is not one that this cluster knows", kInviteAgain);
  if (found->second.expiry <= core.now()) {
    return fail(Errc::kDenied, "the token expired at " + format_time(found->second.expiry), kInviteAgain);
  }
  return &found->second;
}

Result<> enrol(Core& core, std::string_view digest, Member applicant) {
  MUSTER_ASSIGN(const Invitation* found, find_invitation(core, digest));
  Invitation invitation = *found;
  if (const auto same = identify(core, applicant.name, applicant.key); same && (*same)->role == invitation.role)
    return {};
  if (invitation.uses_left == 0)
    return fail(Errc::kDenied, "the token is spent: it has been used already", kInviteAgain);
  MUSTER_TRY(check_name_is_free(core, applicant.name, invitation.role));
  if (!is_plausible(applicant.hardware)) {
    return fail(Errc::kBadValue, "the host found no CPUs or memory, or impossibly many",
                "check that /sys is mounted there");
  }
  --invitation.uses_left;
  applicant.role = invitation.role;
  applicant.admin = invitation.admin;
  applicant.joined = core.now();
  core.add_to_audit({.time = core.now(),
                     .uid = invitation.by,
                     .host = applicant.name,
                     .action = fmt::format("join {} as a {} host{}", applicant.name, name_of(applicant.role),
                                           applicant.admin ? " for admins" : "")});
  core.put_invitation(std::move(invitation));
  core.put_devices({.host = applicant.name});
  core.put_checkup({.host = applicant.name, .time = core.now()});  // What an earlier host of this name found is void.
  core.put_member(std::move(applicant));
  return {};
}

Result<const Member*> identify(const Core& core, std::string_view name, std::string_view key) {
  constexpr const char* kJoinAgain = "to have it in the cluster, join it again with a line from `muster invite`";
  const auto found = core.members().find(name);
  if (found == core.members().end()) {
    return fail(Errc::kDenied, fmt::format("the controller has no record of the host {}", in_quotes(name)), kJoinAgain);
  }
  const Member& member = found->second;
  if (member.removed) {
    return fail(Errc::kEnded,
                fmt::format("the host {} was removed at {}, and its certificate is revoked", name,
                            format_time(*member.removed)),
                kJoinAgain);
  }
  if (member.key != key) {
    return fail(Errc::kEnded, fmt::format("this certificate is revoked: another host has since joined as {}", name),
                kJoinAgain);
  }
  return &member;
}

void note_hardware(Core& core, std::string_view name, const Hardware& hardware) {
  const Member* known = core.find_member(name);
  if (known == nullptr || !is_plausible(hardware)) return;
  Member member = *known;
  member.hardware = hardware;
  core.put_member(std::move(member));
}

Result<Done> remove_hosts(Core& core, const Caller& caller, const RemoveHosts& request) {
  MUSTER_TRY(check_admin(caller, "remove a host"));
  MUSTER_ASSIGN(const std::vector<std::string> names, expand_hostlist(request.hosts));
  if (names.empty()) return fail(Errc::kBadValue, "no host is named", "`muster hosts` lists them");
  for (const std::string& name : names) MUSTER_TRY(check_removable(core, name, request.force));
  for (const std::string& name : names) {
    if (core.inventory().find_host(name) != nullptr) core.set_host_status({.name = name});
    end_what_it_drives(core, caller, name);
    Member member = core.members().at(name);
    member.removed = core.now();
    core.put_member(std::move(member));
  }
  judge_hosts(core);
  return Done{};
}

Result<> check_new_config(const Core& core, const Config& config) {
  if (config.postgresql != core.config().postgresql) {
    return wrong_state("it changes [store], which takes a restart",
                       "stop the controller, run `muster store migrate` if the cluster is to move, and start it again");
  }
  for (const auto& [name, member] : core.members()) {
    if (member.removed) continue;
    if (!config.network) {
      return wrong_state(fmt::format("it has no [network], and {} has joined over that", name),
                         "put [network] back, or first remove the hosts that have joined");
    }
    const auto declared = std::ranges::find(config.hosts, name, &HostConfig::name);
    if (declared != config.hosts.end() && declared->is_for_pilots() && !member.pilot)
      return wrong_state(fmt::format("pilots would take the name {}, which a host has", name), "rename the partition");
    if (declared != config.hosts.end() && (declared->local || member.role == Role::kLogin)) {
      return wrong_state(fmt::format("it declares {} as a {} host, but that has joined as a {} host on another machine",
                                     name, declared->local ? "local" : "compute", name_of(member.role)),
                         "take it out of that [[hosts]] entry");
    }
  }
  const Inventory next(with_members(config, core.members()));
  for (const Host& host : core.inventory().hosts()) {
    if (host.jobs.empty() || next.index_of(host.config.name)) continue;
    return wrong_state(
        fmt::format("it leaves out the host {}, where job {} is running", host.config.name, *host.jobs.begin()),
        "put the host back, or drain it and reload once its jobs have ended");
  }
  return {};
}

std::vector<std::string> config_warnings(const Core& core) {
  std::vector<std::string> warnings;
  const auto warn_of_absent = [&](std::string_view place, std::vector<std::string> names) {
    std::erase_if(names, [&](const std::string& name) { return core.inventory().index_of(name).has_value(); });
    if (names.empty()) return;
    warnings.push_back(
        fmt::format("{} names {}, but no compute host has joined as that", place, compress_hostlist(names)));
  };
  std::vector<std::string> declared;
  for (const HostConfig& host : core.config().hosts) declared.push_back(host.name);
  warn_of_absent("[[hosts]]", std::move(declared));
  for (const PartitionConfig& partition : core.config().partitions)
    warn_of_absent("the partition " + partition.name, partition.hosts);
  return warnings;
}

std::vector<std::string> host_names_after(const Core& core, std::string_view after, std::size_t most) {
  const auto is_past = [&](std::string_view name) { return !after.empty() && !host_name_less(after, name); };
  const std::span<const Host> hosts = core.inventory().hosts();
  std::vector<std::string> names;
  for (auto host = std::ranges::partition_point(hosts, [&](const Host& each) { return is_past(each.config.name); });
       host != hosts.end() && names.size() < most; ++host) {
    if (!host->config.is_for_pilots() || core.is_connected(host->config.name)) names.push_back(host->config.name);
  }
  for (const auto& [name, member] : core.members()) {
    if (!member.removed && member.role == Role::kLogin && !is_past(name)) names.push_back(name);
  }
  std::ranges::sort(names, host_name_less);
  names.resize(std::min(names.size(), most));
  return names;
}

}  // namespace muster::cluster
