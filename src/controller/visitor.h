#pragma once

#include <string>

#include "base/ids.h"

namespace muster::controller {

// Who is at the other end of a connection: by the kernel's word, or by that of a host that has joined.
struct Visitor {
  Uid uid{};
  Gid gid{};
  std::string host;        // Empty on the controller's own.
  bool is_agent{};         // It is that host's own link, and no user's.
  bool reusable{};         // See network::Vouch.
  std::string controller;  // Of several, the one on whose machine it is. That counts as the controller's own.

  [[nodiscard]] bool is_relayed() const { return !host.empty() || !controller.empty(); }
};

}  // namespace muster::controller
