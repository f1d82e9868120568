#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "model/binding.h"

// A step's PMIx servers, one on each host, talk through their supervisors and srun, which is the hub.
namespace muster::wire {

struct MpiMessage {
  enum class Kind : std::uint8_t {
    kJoined,     // A first task on the host has called its server.
    kFence,      // From a host, once its part of `ranks` has come. To each such host, once all have, with all the data.
    kWanted,     // What the one rank has published, for the host `node`.
    kPublished,  // The answer.
    kAborted,    // By the one rank, with `status`.
    kLeft,       // The one rank has finished with its server.
  };
  Kind kind{};
  std::vector<std::uint32_t> ranks;  // For a fence: ascending, or none for all.
  std::uint32_t node{};
  int status{};
  std::string data;
  MUSTER_FIELDS(kind, ranks, node, status, data)
};

// The supervisor's first message to muster-pmix.
struct MpiWorld {
  std::string name;
  std::vector<std::string> hosts;
  std::vector<Numbers> ranks;  // On each host.
  std::uint32_t node{};
  MUSTER_FIELDS(name, hosts, ranks, node)
};

// The answer. MpiMessages follow in both directions.
struct MpiReady {
  struct Task {
    std::vector<std::string> environment;
    MUSTER_FIELDS(environment)
  };
  std::vector<Task> tasks;
  std::string problem;
  MUSTER_FIELDS(tasks, problem)
};

[[nodiscard]] std::string encode(const MpiWorld& world);
[[nodiscard]] std::string encode(const MpiReady& ready);
[[nodiscard]] std::string encode_bare(const MpiMessage& message);
[[nodiscard]] Result<MpiWorld> decode_mpi_world(std::string_view bytes);
[[nodiscard]] Result<MpiReady> decode_mpi_ready(std::string_view bytes);
[[nodiscard]] Result<MpiMessage> decode_mpi_message(std::string_view bytes);

}  // namespace muster::wire
