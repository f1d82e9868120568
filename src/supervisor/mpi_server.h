#pragma once

#include <functional>
#include <optional>

#include "supervisor/job_context.h"
#include "wire/channel.h"
#include "wire/mpi_messages.h"

namespace muster::supervisor {

// A step's muster-pmix. libpmix starts threads and parses what users send, so it is kept out of the supervisor, which
// forks and runs as root. The process ends with the step's others.
class MpiServer {
 public:
  // Both are called only from the loop.
  struct Handlers {
    std::function<void(wire::MpiReady)> on_ready;  // Once, with a problem if there will be no server.
    std::function<void(wire::MpiMessage)> on_message;
  };

  MpiServer(const JobContext& context, launch::ProcessSet& processes, const Environment& of_tasks,
            const wire::MpiWorld& world, Handlers handlers);

  void send(const wire::MpiMessage& message);

 private:
  [[nodiscard]] Result<Fd> start(const JobContext& context, launch::ProcessSet& processes, const Environment& of_tasks);
  void receive(std::string_view bytes);
  void answer(wire::MpiReady ready);

  Handlers handlers_;
  std::optional<launch::Process> process_;
  std::optional<wire::Channel> channel_;
  wire::Timer patience_;
  bool answered_ = false;
};

}  // namespace muster::supervisor
