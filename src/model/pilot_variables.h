#pragma once

// What a pilot tells its agent, and so the agent's helpers. Neither is set on any other host.
namespace muster {

// The GPUs of its allocation, as the site lists them; empty for none.
inline constexpr const char* kPilotGpusVariable = "MUSTER_PILOT_GPUS";

// A folder with Muster's commands, to go before the site's on a job's PATH.
inline constexpr const char* kPilotCommandsVariable = "MUSTER_PILOT_COMMANDS";

// How the name of each pilot's folder on its node starts. That of the commands is `bin` in it.
inline constexpr const char* kPilotFolderPrefix = "muster-pilot-";

}  // namespace muster
