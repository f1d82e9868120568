#pragma once

#include "porter/worker_process.h"
#include "wire/client.h"

namespace muster::porter {

// Waits until the worker exits or its credential ends, and then ends it and all that it has started. This outlasts a
// restart of musterd; but a revocation could go unseen while the controller is away, so not a long absence.
void keep_worker(const wire::Home& home, const Credential& credential, WorkerProcess worker);

}  // namespace muster::porter
