#pragma once

#include <string>
#include <string_view>

#include "base/result.h"

namespace muster {

// The path of a file or folder in share/muster, wherever Muster is installed.
[[nodiscard]] Result<std::string> shipped_file(std::string_view name);

}  // namespace muster
