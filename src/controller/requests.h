#pragma once

#include <variant>

#include "controller/agents.h"
#include "controller/attachments.h"
#include "controller/ledger.h"
#include "wire/repeatable.h"

namespace muster::controller {

// The call cannot be answered until this job changes.
struct Await {
  static constexpr JobId kNews{};                   // No job has this id: it stands for any news.
  static constexpr JobId kRevocation{UINT64_MAX};   // Until any credential has been removed.
  static constexpr JobId kHistory{UINT64_MAX - 1};  // Until the store has got further with its journal.

  JobId job{};
};

using Outcome = std::variant<wire::ReplyBody, Await>;

class Gateway;
class Telemetry;

struct RequestContext {
  Ledger& ledger;
  Owners& owners;
  Agents& agents;
  Telemetry& telemetry;
  Gateway* gateway;  // Null until `muster init`.
  std::function<Result<Reloaded>()> reload;
  const ControllerStatus& identity;  // What Ping answers, before the counts are filled in.
  cluster::Caller caller;
  ClientId client{};
  std::optional<store::Mark>& mark;  // The call's.
};

using wire::is_one_of;
using wire::is_query;

// Carries out any request of a command. One that has to wait is left as it was, to be tried again.
[[nodiscard]] Outcome perform(RequestContext& context, wire::RequestBody& request);

}  // namespace muster::controller
