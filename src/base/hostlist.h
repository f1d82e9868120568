#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace muster {

// "n[01-02],r[1-2]c1" gives n01 n02 r1c1 r2c1, in the order written. Commas and blanks separate names.
// A list over limits::kHostlistNames is refused before it is built.
[[nodiscard]] Result<std::vector<std::string>> expand_hostlist(std::string_view text);

// The inverse: c3 c1 c2 gives "c[3,1-2]".
[[nodiscard]] std::string compress_hostlist(std::span<const std::string> names);

// Slurm's order: by prefix, then by the number's width and value. So n2 comes before both n10 and n01.
[[nodiscard]] bool host_name_less(std::string_view a, std::string_view b);

// Bytes that compare in that same order.
[[nodiscard]] std::string host_name_key(std::string_view name);

}  // namespace muster
