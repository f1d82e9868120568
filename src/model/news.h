#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/fields.h"
#include "base/ids.h"
#include "model/job_state.h"

// What has changed, for those who would otherwise poll. It tells nothing that squeue and sinfo keep from anyone.
namespace muster {

struct JobNews {
  JobId id{};
  std::string name;  // As commands take it: "12_3".
  Uid uid{};
  JobState state{};
  MUSTER_FIELDS(id, name, uid, state)
};

struct News {
  std::uint64_t serial{};
  bool everything{};          // Anything may have changed.
  std::vector<JobNews> jobs;  // Each once, as it is now.
  bool more_jobs{};           // Than are listed.
  bool hosts{};               // Or their devices, checks, partitions or reservations.
  bool petitions{};
  MUSTER_FIELDS(serial, everything, jobs, more_jobs, hosts, petitions)
};

// Answered once something has changed after the News with that serial. A connection's first must give 0.
struct AwaitNews {
  using Reply = News;
  std::uint64_t after{};
  MUSTER_FIELDS(after)
};

}  // namespace muster
