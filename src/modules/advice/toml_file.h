#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "model/config_entry.h"
#include "solver/rules.h"

// What rules files and recipes have in common. Errors name the line.
namespace muster::modules {

inline constexpr int kTomlFormat = 1;

// As UTF-8 with LF, however it was saved.
[[nodiscard]] Result<std::string> read_saved_file(const std::string& path);

// Refuses a later format than this release knows.
[[nodiscard]] Result<ConfigEntry> parse_versioned_toml(std::string_view text);

[[nodiscard]] Result<std::string> text_of(const ConfigEntry& entry);

// These give nothing for a key that is left out. One text counts as a list of one.
[[nodiscard]] Result<std::string> text_in(const ConfigEntry& table, std::string_view key);
[[nodiscard]] Result<std::vector<std::string>> texts_in(const ConfigEntry& table, std::string_view key);
[[nodiscard]] Result<std::span<const ConfigEntry>> entries_in(const ConfigEntry& table, std::string_view key);
[[nodiscard]] Result<std::vector<solver::Variable>> variables_in(const ConfigEntry& table);

}  // namespace muster::modules
