#pragma once

#include <cstddef>
#include <cstdint>

// Every limit on input. docs/limits.md states them for users: keep the two in step.
namespace muster::limits {

inline constexpr std::size_t kMebibyte = std::size_t{1} << 20;

inline constexpr std::size_t kScriptBytes = 4 * kMebibyte;
inline constexpr std::size_t kEnvironmentBytes = 2 * kMebibyte;
inline constexpr std::size_t kArgumentBytes = 1 * kMebibyte;  // All of a script's arguments together.
inline constexpr std::size_t kLabelBytes = 1024;              // A name, an account and the like.
inline constexpr std::size_t kPathBytes = 4096;
inline constexpr std::size_t kListBytes = std::size_t{64} * 1024;  // A hostlist, a comment or a job's recorded options.
inline constexpr std::size_t kConfigBytes = 4 * kMebibyte;
inline constexpr std::size_t kMessageBytes = 16 * kMebibyte;
inline constexpr std::size_t kFenceBytes = 12 * kMebibyte;  // What the tasks of an MPI step exchange at once.

inline constexpr std::uint32_t kArrayTasks = 100'001;
inline constexpr std::uint32_t kArrayIndex = 4'000'000;
inline constexpr std::size_t kHostlistNames = 65'536;
inline constexpr std::size_t kHostNameBytes = 255;
inline constexpr std::size_t kDependencies = 10'000;
inline constexpr std::size_t kNamedJobs = 200'000;  // Ids in one command; each task of a range counts.
inline constexpr std::size_t kFilterValues = 1000;  // Users, names, partitions and the like in one command.
inline constexpr std::uint32_t kCount = 1'000'000;  // Tasks, CPUs, nodes or devices in one request.
inline constexpr std::uint32_t kTasksPerHost = 4096;
inline constexpr std::uint32_t kStepsPerJob = 40'000;
inline constexpr std::int64_t kMemoryMebibytes = std::int64_t{1} << 32;
inline constexpr std::int64_t kDays = 36'500;  // Any span of time.

inline constexpr std::size_t kJobsPerUser = 1'000'000;  // Waiting or running; an array's tasks each count.
inline constexpr std::size_t kConnectionsPerUser = 4096;
inline constexpr std::size_t kAttachingStepsPerUser = 256;  // Calls of srun at one agent; more have to try again.
inline constexpr std::size_t kVisitsPerJob = 200;           // Shells and forwarded connections at once, on each host.
inline constexpr std::size_t kCredentialsPerUser = 100;     // Of each kind: keys, tokens, logins.
inline constexpr std::size_t kStrangers = 1024;             // Network connections that have yet to say who they are.
inline constexpr std::size_t kRequestsPerSecond = 10'000;   // For each user; more are delayed, not refused.
inline constexpr std::size_t kPendingBytesPerUser = 64 * kMebibyte;  // Half-sent requests and unread replies.

}  // namespace muster::limits
