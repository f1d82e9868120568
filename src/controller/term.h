#pragma once

#include <functional>
#include <memory>

#include "controller/controller.h"
#include "controller/council.h"
#include "controller/ledger.h"

namespace muster::network {
struct Caller;
}

namespace muster::controller {

class Switchboard;

// One spell of holding the lease.
struct Term {
  store::Epoch epoch{};
  Council& council;
  Switchboard* switchboard{};                // Null if there can be no standby.
  std::function<bool()> is_current;          // Ask before every answer and order.
  std::function<void(const Error&)> resign;  // The leader is then destroyed from the loop.
};

// The controller proper, which on PostgreSQL lasts for one term.
class Leader : public Controller {
 public:
  // With a term there is no listener, and every connection is handed in.
  [[nodiscard]] static Result<std::unique_ptr<Leader>> start(wire::EventLoop& loop, const wire::Home& home,
                                                             Ledger ledger, Fd listener, ConfigHandler on_reload,
                                                             const Term* term);

  virtual void receive(network::Caller caller) = 0;

  // Tells the agents what the council knows now.
  virtual void announce_council() = 0;
};

}  // namespace muster::controller
