#pragma once

#include <variant>

#include "controller/attachments.h"
#include "controller/ledger.h"

namespace muster::controller {

// The call cannot be answered until this job changes.
struct Await {
  JobId job{};
};

using Outcome = std::variant<wire::ReplyBody, Await>;

struct RequestContext {
  Ledger& ledger;
  Owners& owners;
  const ControllerStatus& identity;  // What Ping answers, before the counts are filled in.
  cluster::Caller caller;
  ClientId client{};
};

// Whether it changes nothing, and so can be answered at once from what is committed.
[[nodiscard]] bool is_query(const wire::RequestBody& request);

// Carries out any request of a command. One that has to wait is left as it was, to be tried again.
[[nodiscard]] Outcome perform(RequestContext& context, wire::RequestBody& request);

}  // namespace muster::controller
