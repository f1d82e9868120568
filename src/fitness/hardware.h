#pragma once

#include <string>
#include <string_view>

#include "base/result.h"
#include "model/checkup.h"

namespace muster::fitness {

// By hwloc, and only what this process may use.
[[nodiscard]] Result<Hardware> detect_hardware();

// A path of a device or driver, beneath MUSTER_SYSROOT if that is set: checks look where devices are found.
[[nodiscard]] std::string in_sysroot(std::string_view path);

}  // namespace muster::fitness
