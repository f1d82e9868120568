#pragma once

#include <span>
#include <string>
#include <vector>

namespace muster::cli {

enum class Amendment : std::uint8_t { kAdd, kModify, kDelete };

// The lines of muster.toml, or the commands, that do what sacctmgr was asked to. `words` follow its verb:
// "account vision parent=science". They are escaped for a terminal.
[[nodiscard]] std::vector<std::string> advice_for(Amendment amendment, std::span<const std::string> words);

}  // namespace muster::cli
