#pragma once

#include <deque>
#include <functional>

#include "controller/visitor.h"
#include "wire/acceptor.h"
#include "wire/frame_stream.h"

namespace muster::controller {

// muster.sock of the only controller on PostgreSQL. While that does not lead, commands wait here for a few seconds.
class Lobby {
 public:
  struct Handlers {
    std::function<bool()> is_open;
    std::function<void(Visitor, wire::FrameStream)> on_visitor;
    std::function<Error()> excuse;
  };

  Lobby(wire::EventLoop& loop, Fd listener, Handlers handlers);

  // Call it when is_open may have become true.
  void let_in();

 private:
  struct Guest {
    Visitor visitor;
    Fd socket;
    TimePoint deadline;
  };

  void welcome(Fd socket);
  void turn_first_away();

  Handlers handlers_;
  std::deque<Guest> guests_;
  wire::Timer timer_;
  wire::Acceptor acceptor_;
};

}  // namespace muster::controller
