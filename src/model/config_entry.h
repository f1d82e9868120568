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
  enum class Type : std::uint8_t { kTable, kList, kText, kInteger, kBoolean, kDateTime, kOther };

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

  // Sets `target` if this table has the key.
  template <class Target, class Value>
  [[nodiscard]] Result<> read(std::string_view wanted, Result<Value> (ConfigEntry::*convert)() const,
                              Target& target) const {
    if (const ConfigEntry* entry = find(wanted)) {
      MUSTER_ASSIGN(target, (entry->*convert)());
    }
    return {};
  }

  // The entry to blame for a key: its own, or this table's if it is left out.
  [[nodiscard]] const ConfigEntry& place_of(std::string_view wanted) const;

  [[nodiscard]] Result<> require(std::string_view wanted, std::string_view example) const;

  // None if this table lacks the key.
  [[nodiscard]] std::span<const ConfigEntry> elements_of(std::string_view wanted) const;

  // A list's elements; any other value counts as a list of one.
  [[nodiscard]] std::span<const ConfigEntry> elements() const;

  [[nodiscard]] Result<bool> as_boolean() const;
  [[nodiscard]] Result<std::uint32_t> as_count() const;   // From 1.
  [[nodiscard]] Result<std::uint32_t> as_amount() const;  // From 0.
  [[nodiscard]] Result<std::int32_t> as_signed() const;
  [[nodiscard]] Result<std::string> as_remark() const;  // One line of any text.
  [[nodiscard]] Result<std::string> as_name() const;    // Letters, digits and . _ -
  [[nodiscard]] Result<std::vector<std::string>> as_names() const;
  [[nodiscard]] Result<std::vector<std::string>> as_logins() const;  // Of users or groups, as "ana@lab" may be.
  [[nodiscard]] Result<std::vector<std::string>> as_hostlist() const;
  [[nodiscard]] Result<std::string> as_path() const;                    // Absolute.
  [[nodiscard]] Result<std::vector<std::string>> as_addresses() const;  // Host names or IP addresses.
  [[nodiscard]] Result<std::uint16_t> as_port() const;
  [[nodiscard]] Result<Mebibytes> as_memory() const;
  [[nodiscard]] Result<Seconds> as_duration() const;  // "30s", "5m", "2h", "7d", or any of Slurm's spellings.
  [[nodiscard]] Result<Seconds> as_wait() const;      // The same, but not zero.
  [[nodiscard]] Result<TimePoint> as_time() const;  // ISO 8601, with or without quotes; local unless it has an offset.
};

// "30s", "5m", "2h" or "7d", or any of Slurm's spellings but a bare number.
[[nodiscard]] Result<Seconds> parse_span(std::string_view text);

// For a host, partition, cluster and the like.
[[nodiscard]] bool is_name(std::string_view text);
[[nodiscard]] bool is_address(std::string_view text);

}  // namespace muster
