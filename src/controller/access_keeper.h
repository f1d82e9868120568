#pragma once

#include <set>

#include "cluster/core.h"
#include "controller/agents.h"
#include "model/access_list.h"

namespace muster::controller {

// Keeps the AccessList of the controller's host, and of each that has joined, true.
class AccessKeeper {
 public:
  AccessKeeper(std::string path, Agents& agents);

  // At the start, and after a change of keys or admins has been committed.
  void update(const cluster::Core& core, const std::set<Uid>& admins);

  void greet(const AgentHello& hello);

 private:
  std::string path_;
  Agents& agents_;
  AccessList list_;
  bool saved_ = false;
};

}  // namespace muster::controller
