#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"
#include "base/units.h"

namespace muster {

// One value of a TOML file, with its key and line for messages. This keeps the TOML library, which is slow to
// compile, apart from the rules about what the keys mean.
struct ConfigEntry {
  enum class Type : std::uint8_t { kTable, kList, kText, kInteger, kBoolean, kOther };

  std::string key;
  std::uint32_t line{};
  Type type{};
  std::string text;
  std::int64_t integer{};             // Or a boolean's value.
  std::vector<ConfigEntry> children;  // Of a table, in the order written, or of a list.

  [[nodiscard]] static Result<ConfigEntry> parse(std::string_view toml_text);

  // An error that names this entry's line.
  [[nodiscard]] std::unexpected<Error> mistake(std::string_view cause, std::string remedy) const;

  // Checks that this is a table with no keys but these.
  [[nodiscard]] Result<> expect_keys(std::span<const std::string_view> known) const;
  [[nodiscard]] const ConfigEntry* find(std::string_view wanted) const;

  // A list's elements; any other value counts as a list of one.
  [[nodiscard]] std::span<const ConfigEntry> elements() const;

  [[nodiscard]] Result<bool> as_boolean() const;
  [[nodiscard]] Result<std::uint32_t> as_count() const;  // From 1.
  [[nodiscard]] Result<std::string> as_name() const;     // Letters, digits and . _ -
  [[nodiscard]] Result<std::vector<std::string>> as_names() const;
  [[nodiscard]] Result<std::vector<std::string>> as_hostlist() const;
  [[nodiscard]] Result<Mebibytes> as_memory() const;
  [[nodiscard]] Result<Seconds> as_duration() const;  // "30s", "5m", "2h", "7d", or any of Slurm's spellings.
};

}  // namespace muster
