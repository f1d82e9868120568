#pragma once

#include <deque>
#include <utility>
#include <vector>

#include "model/audit_entry.h"
#include "model/credential.h"
#include "model/host.h"
#include "model/member.h"
#include "model/notice.h"
#include "model/policy.h"
#include "model/standing.h"
#include "model/telemetry.h"

namespace muster {

// Submit::key, once it has made a job.
struct SubmissionKey {
  static constexpr std::size_t kMostBytes = 255;
  static constexpr std::chrono::days kLifetime{7};

  Uid uid{};
  std::string key;
  std::string fingerprint;
  JobId job{};
  TimePoint time;
  MUSTER_FIELDS(uid, key, fingerprint, job, time)
};

// What the core hands the store: all of it is committed, or none.
struct Changes {
  JobId last_job_id{};
  std::vector<std::pair<JobId, Payload>> payloads;  // By submission.
  std::vector<Job> earlier_attempts;
  std::vector<Job> jobs;
  std::vector<Step> steps;
  std::vector<HostStatus> hosts;
  std::vector<PartitionStatus> partitions;
  std::vector<JobId> retired;  // Submissions that are now only history.
  std::vector<Member> members;
  std::vector<Invitation> invitations;
  std::vector<std::string> forgotten_invitations;  // By digest.
  std::vector<Checkup> checkups;
  std::vector<AuditEntry> audit;
  std::vector<HostDevices> devices;
  std::vector<JobUsage> usage;
  std::vector<PastUsage> past_usage;
  std::vector<Petition> petitions;
  std::vector<Reservation> reservations;
  std::vector<std::string> forgotten_reservations;
  std::vector<Notice> notices;
  std::vector<SubmissionKey> submission_keys;  // Never without their jobs.
  std::vector<CredentialName> forgotten_credentials;
  std::vector<Credential> credentials;

  [[nodiscard]] bool empty() const {
    return jobs.empty() && steps.empty() && hosts.empty() && partitions.empty() && retired.empty() && members.empty() &&
           invitations.empty() && forgotten_invitations.empty() && checkups.empty() && audit.empty() &&
           devices.empty() && usage.empty() && past_usage.empty() && petitions.empty() && reservations.empty() &&
           forgotten_reservations.empty() && notices.empty() && forgotten_credentials.empty() && credentials.empty();
  }
};

// What the store hands the core at a start.
struct Snapshot {
  JobId last_job_id{};
  std::deque<Job> jobs;     // The latest attempt of each that is not retired. Its memory goes as they are taken.
  std::vector<Step> steps;  // The running ones.
  std::vector<HostStatus> hosts;
  std::vector<PartitionStatus> partitions;
  std::vector<Member> members;
  std::vector<Invitation> invitations;
  std::vector<Checkup> checkups;
  std::vector<HostDevices> devices;
  std::vector<PastUsage> past_usage;
  std::vector<Petition> petitions;
  std::vector<Reservation> reservations;
  std::vector<Credential> credentials;
};

}  // namespace muster
