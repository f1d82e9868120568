#pragma once

namespace muster {

// How a pilot tells its agent, and so the agent's helpers, the GPUs of its allocation: as the site lists them, or empty
// for none. It is set on no other host.
inline constexpr const char* kPilotGpusVariable = "MUSTER_PILOT_GPUS";

}  // namespace muster
