#pragma once

#include "model/job.h"
#include "scheduler/hosts.h"

namespace muster {

// What the cluster has lately been asked for, so that placement can leave room that such jobs could use.
class RequestMix {
 public:
  // For each record that enters the state: submitted, loaded, or split off an array.
  void note(const Job& /*job*/, const Inventory& /*inventory*/) {}
};

}  // namespace muster
