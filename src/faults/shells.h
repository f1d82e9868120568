#pragma once

#include <list>

#include "faults/controllers.h"

namespace muster::faults {

// People at salloc. Each job belongs to a connection, which is made again whenever it is lost.
class Shells {
 public:
  Shells(World& world, Referee& referee, Controllers& controllers, Seconds patience);
  Shells(const Shells&) = delete;
  Shells& operator=(const Shells&) = delete;
  ~Shells();

  void open();

  [[nodiscard]] bool are_open() const;
  void leave();

 private:
  class Shell;

  World& world_;
  Referee& referee_;
  Controllers& controllers_;
  Seconds patience_;  // For how long the controller must keep a job that has no connection.
  Process process_;
  std::list<Shell> shells_;
};

}  // namespace muster::faults
