#pragma once

#include <map>

#include "admin/import/slurm_file.h"
#include "admin/import/toml_text.h"

namespace muster::admin::importer {

enum class Holder : std::uint8_t { kAccount, kUser, kQos };

// The limits of one of Slurm's associations or QOS.
struct Limits {
  std::map<std::string, std::string> values;  // TOML, by key: "limits.user.gpus".
  Seconds max_time = kUnlimited;
  bool operator==(const Limits&) const = default;

  // Leaves out max_time.
  void write(TomlTable& table) const;
};

[[nodiscard]] Result<Limits> read_limits(const Record& record, Holder holder, Remarks& remarks);

// The keys that read_limits() translates.
[[nodiscard]] std::vector<std::string_view> limit_keys(Holder holder);

}  // namespace muster::admin::importer
