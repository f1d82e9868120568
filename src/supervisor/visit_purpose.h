#pragma once

#include <functional>

#include "supervisor/job_context.h"

namespace muster::supervisor {

// What a visit has come for. It sends TasksFinished when it has nothing more to say, and is destroyed when the visitor
// has gone, which may be sooner.
class VisitPurpose {
 public:
  // The way to the visitor. Neither call destroys the purpose.
  struct Line {
    std::function<void(const wire::ToSrun&)> send;
    std::function<bool()> has_room;
  };

  VisitPurpose() = default;
  VisitPurpose(const VisitPurpose&) = delete;
  VisitPurpose& operator=(const VisitPurpose&) = delete;
  virtual ~VisitPurpose() = default;

  virtual void receive(const wire::FromSrun& message) = 0;

  // There is room again.
  virtual void resume() = 0;

  // Lines about the job, for a person who is there.
  virtual void announce(std::string_view /*lines*/) {}

  // The interactive shell that it runs, if any. That ignores TERM, and has no work to save.
  [[nodiscard]] virtual std::optional<pid_t> shell() const { return std::nullopt; }

  // For each child of the supervisor.
  virtual void take_exit(const ChildExit& /*child*/) {}
};

}  // namespace muster::supervisor
