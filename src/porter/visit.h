#pragma once

#include "base/ids.h"
#include "wire/frame_stream.h"
#include "wire/home.h"

namespace muster::porter {

// Answers the one Question on `connection`, in a process of its own. If that starts a worker, this returns only when
// the worker has ended.
void serve_visit(const wire::Home& home, Uid caller, wire::FrameStream connection, wire::FrameStream porter);

}  // namespace muster::porter
