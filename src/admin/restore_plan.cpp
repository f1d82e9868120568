#include "admin/restore_plan.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/limits.h"

namespace muster::admin {
namespace {

// The store that knew the last id may be gone, or be readable and yet behind. So ids are taken to have been given
// out at one each millisecond ever since the backup. That also keeps two restores of one backup apart.
constexpr std::uint64_t kIdMargin = 1'000'000;

Result<JobId> choose_last_id(JobId in_backup, const Circumstances& circumstances) {
  const JobId known = std::max(in_backup, circumstances.replaced.last_job_id.value_or(JobId{}));
  if (const std::optional<JobId> chosen = circumstances.next_job_id) {
    if (*chosen > known) return JobId{std::to_underlying(*chosen) - 1};
    return fail(Errc::kBadValue, fmt::format("job ids up to {} have been used", known), "give a higher --next-job-id");
  }
  const Milliseconds age = circumstances.now - circumstances.backup_time;
  if (age < Milliseconds{0}) {
    return fail(Errc::kWrongState,
                fmt::format("it was taken at {}, which by this host's clock is yet to come, so the job ids used since "
                            "cannot be bounded",
                            format_time(circumstances.backup_time)),
                "set the clock, or give --next-job-id");
  }
  return JobId{std::max(std::to_underlying(in_backup) + age.count(), std::to_underlying(known)) + kIdMargin};
}

// A started job is held too, which counts once it is requeued.
void hold(Job& job, TimePoint backup_time) {
  job.hold = std::max(job.hold, Hold::kByUser);
  JobSpec spec = *job.spec;
  constexpr std::string_view kKey = "admin-comment";
  const std::string earlier(spec.recorded_value(kKey));
  spec.record(kKey, fmt::format("{}{}restored from a backup of {}, and may have run since", earlier,
                                earlier.empty() ? "" : "; ", format_time(backup_time)));
  job.spec = std::make_shared<const JobSpec>(std::move(spec));
}

std::vector<Member> later_members(const Snapshot& backup, const Circumstances& circumstances) {
  std::vector<Member> members = circumstances.replaced.members.value_or(std::vector<Member>());
  if (circumstances.same_authority) return members;
  std::erase_if(members, [&](const Member& later) {
    const auto same = [&](const Member& member) { return member.name == later.name && member.key == later.key; };
    return !later.removed || std::ranges::none_of(backup.members, same);
  });
  return members;
}

// What has been revoked since the backup must not come back. Where that is not known, secrets go and keys stay, since
// the keys may be the users' only way in.
void settle_credentials(const Snapshot& backup, const Circumstances& circumstances, Changes& changes) {
  const std::optional<std::vector<Credential>>& later = circumstances.replaced.credentials;
  const bool is_known = later && (circumstances.same_authority || backup.members.empty()) &&
                        circumstances.replaced.last_job_id >= backup.last_job_id;
  for (const Credential& credential : backup.credentials) {
    const CredentialKind kind = credential.name.kind;
    if (kind != CredentialKind::kHostKey && (is_known || kind != CredentialKind::kSshKey))
      changes.forgotten_credentials.push_back(credential.name);
  }
  if (is_known) changes.credentials = *later;
}

}  // namespace

Result<Changes> plan_restore(Snapshot backup, const Circumstances& circumstances) {
  Changes changes{.members = later_members(backup, circumstances), .audit = circumstances.replaced.audit};
  MUSTER_ASSIGN(changes.last_job_id, choose_last_id(backup.last_job_id, circumstances));
  for (Job& job : backup.jobs) {
    if (has_ended(job.state)) continue;
    if (circumstances.hold) hold(job, circumstances.backup_time);
    // A supervisor refuses a step whose id it has seen end.
    if (is_active(job.state)) job.steps_made += (limits::kStepsPerJob - job.steps_made) / 2;
    changes.jobs.push_back(std::move(job));
  }
  // An agent has no record of an attempt that has ended since. From an agent that it knows, the controller would take
  // that for a launch gone astray, and send it again.
  for (HostStatus& host : backup.hosts) {
    host.instance.clear();
    changes.hosts.push_back(std::move(host));
  }
  for (const Invitation& invitation : backup.invitations) changes.forgotten_invitations.push_back(invitation.digest);
  settle_credentials(backup, circumstances, changes);
  return changes;
}

}  // namespace muster::admin
