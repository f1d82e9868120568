#pragma once

#include <functional>
#include <list>
#include <map>
#include <optional>

#include "agent/attempt.h"
#include "wire/acceptor.h"

namespace muster::agent {

// Takes the calls of srun, of visitors and of sshd's PAM module, learns who calls and for which job, and hands each
// connection to the job's supervisor. A caller that is dropped for lack of room or time simply calls again.
class StepListener {
 public:
  // Null for an attempt that the agent does not know, or not yet.
  using Finder = std::function<Attempt*(AttemptKey)>;

  using Lister = std::function<wire::JobsHere(Uid)>;

  StepListener(wire::EventLoop& loop, Fd listener, Finder find, Lister list);

  // Serves the callers that came before their attempt did.
  void serve_waiting();

 private:
  struct Caller {
    explicit Caller(wire::EventLoop& loop) : patience(loop) {}
    Uid uid{};
    std::optional<wire::Channel> channel;
    std::optional<AttemptKey> attempt;
    launch::Instruction request;
    wire::Timer patience;
  };
  using Position = std::list<Caller>::iterator;

  void admit(Fd connection);
  void receive(Position caller, std::string_view bytes);
  void serve(Position caller);
  void drop(Position caller);

  wire::EventLoop& loop_;
  Finder find_;
  Lister list_;
  std::list<Caller> callers_;
  std::map<Uid, std::size_t> counts_;
  wire::Acceptor acceptor_;
};

}  // namespace muster::agent
