#pragma once

#include <variant>

#include "controller/agents.h"
#include "controller/attachments.h"
#include "controller/ledger.h"

namespace muster::controller {

// The call cannot be answered until this job changes.
struct Await {
  static constexpr JobId kNews{};                  // No job has this id: it stands for any news.
  static constexpr JobId kRevocation{UINT64_MAX};  // Until any credential has been removed.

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
};

template <class... Kinds>
[[nodiscard]] bool is_one_of(const wire::RequestBody& request) {
  return (std::holds_alternative<Kinds>(request) || ...);
}

// Whether it changes nothing, and so can be answered at once from what is committed.
[[nodiscard]] bool is_query(const wire::RequestBody& request);

// Carries out any request of a command. One that has to wait is left as it was, to be tried again.
[[nodiscard]] Outcome perform(RequestContext& context, wire::RequestBody& request);

}  // namespace muster::controller
