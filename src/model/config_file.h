#pragma once

#include <string>
#include <string_view>

#include "model/config.h"

namespace muster {

// This machine as the system describes it: its name, the CPUs that we may use, and its memory.
[[nodiscard]] HostConfig detect_this_host();

// Those that partitions and reservations may name. With kAny, the file is read as if it had a [network].
enum class Hostnames : bool { kAsTheFileSays, kAny };

// Reads muster.toml's text. What it leaves out comes from `this_host`, so empty text gives a one-host cluster.
// An error starts with "`file_name`: line N".
[[nodiscard]] Result<Config> parse_config(std::string text, std::string_view file_name, const HostConfig& this_host,
                                          Hostnames hostnames = Hostnames::kAsTheFileSays);

// A missing file counts as an empty one.
[[nodiscard]] Result<Config> load_config(const std::string& path);

}  // namespace muster
