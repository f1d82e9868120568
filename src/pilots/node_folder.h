#pragma once

#include "base/fd.h"
#include "pilots/kit.h"

namespace muster::pilots {

// A running pilot's MUSTER_HOME. It is on the node's own disk, since sockets, locks and a record for each job do badly
// on a shared one, and it is new, since another pilot may be on the same node.
struct NodeFolder {
  wire::Home home;
  Fd lock;  // Tells other pilots that it is in use.

  // First removes those that killed pilots have left. `last_resort` serves if the node has no temporary folder.
  [[nodiscard]] static Result<NodeFolder> make(const Kit& kit, const std::string& last_resort);
};

}  // namespace muster::pilots
