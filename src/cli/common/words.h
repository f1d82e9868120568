#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace muster::cli {

// Splits an #SBATCH line or a command typed to scontrol. Quotes and backslashes work as in a shell, but nothing is
// expanded, and any bare '#' starts a comment. Gives nothing if a quote is left open.
[[nodiscard]] std::optional<std::vector<std::string>> split_words(std::string_view text);

}  // namespace muster::cli
