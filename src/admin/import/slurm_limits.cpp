#include "admin/import/slurm_limits.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "base/limits.h"
#include "base/text.h"

namespace muster::admin::importer {
namespace {

struct LimitKey {
  std::string_view names;    // Between blanks: the dump's, and the table's.
  std::string_view per;      // For a QOS.
  std::string_view measure;  // Empty for a list of TRES.
  bool of_associations{};
};

constexpr auto kLimitKeys = std::to_array<LimitKey>({
    {"GrpTRES", "total", "", true},
    {"GrpJobs", "total", "jobs", true},
    {"GrpSubmitJobs GrpSubmit", "total", "submitted_jobs", true},
    {"MaxTRESPerJob MaxTRES", "job", "", true},
    {"MaxJobs", "user", "jobs", true},
    {"MaxSubmitJobs MaxSubmit", "user", "submitted_jobs", true},
    {"MaxTRESPerUser MaxTRESPU", "user", ""},
    {"MaxJobsPerUser MaxJobsPU", "user", "jobs"},
    {"MaxSubmitJobsPerUser MaxSubmitJobsPU MaxSubmitPU", "user", "submitted_jobs"},
    {"MaxTRESPerAccount MaxTRESPA", "account", ""},
    {"MaxJobsPerAccount MaxJobsPA", "account", "jobs"},
    {"MaxSubmitJobsPerAccount MaxSubmitJobsPA MaxSubmitPA", "account", "submitted_jobs"},
});

constexpr auto kMeasures = std::to_array<std::pair<std::string_view, std::string_view>>(
    {{"cpu", "cpus"}, {"mem", "memory"}, {"node", "nodes"}, {"gres/gpu", "gpus"}});

// Slurm clears a limit with this.
bool is_unset(std::string_view value) { return value.empty() || value == "-1"; }

Result<> add_limit(const Setting& setting, std::string_view per, std::string_view measure, Limits& found) {
  if (is_unset(setting.value)) return {};
  std::string& value = found.values[fmt::format("limits.{}.{}", per, measure)];
  if (measure == "memory") {
    MUSTER_ASSIGN(const Mebibytes amount, setting.located(parse_memory(setting.value)));
    value = amount.value == 0 ? "0" : toml_memory(amount);
  } else {
    MUSTER_ASSIGN(const std::int64_t count, number_in(setting, UINT32_MAX));
    value = std::to_string(std::min<std::int64_t>(count, limits::kCount));
  }
  return {};
}

// "cpu=64,mem=100G,gres/gpu:a100=2"
Result<> add_tres(const Setting& setting, std::string_view per, Limits& found, Remarks& remarks) {
  for (const std::string& item : split_list(setting.value)) {
    const auto [given, amount] = cut(item, '=');
    const std::string name = to_lower(given);
    const Setting part{.key = setting.key, .value = std::string(amount.value_or("")), .origin = setting.origin};
    if (!amount) return setting.mistake(in_quotes(item) + " has no amount", "write one such as cpu=8");
    if (const auto* known = std::ranges::find(kMeasures, name, &decltype(kMeasures)::value_type::first);
        known != kMeasures.end()) {
      MUSTER_TRY(add_limit(part, per, known->second, found));
    } else if (name.starts_with("gres/gpu:")) {
      const std::string type = allowed_name(*cut(name, ':').second, setting, remarks);
      MUSTER_TRY(add_limit(part, per, "gpu_types." + (type.contains('.') ? toml_string(type) : type), found));
    } else if (!is_unset(*amount)) {
      remarks.warn(setting, Fate::kNoEquivalent,
                   fmt::format("there is no limit on {}: only on CPUs, memory, GPUs, nodes and jobs", in_quotes(name)));
    }
  }
  return {};
}

}  // namespace

void Limits::write(TomlTable& table) const {
  for (const auto& [key, value] : values) table.set(key, value);
}

Result<Limits> read_limits(const Record& record, Holder holder, Remarks& remarks) {
  Limits found;
  for (const LimitKey& key : kLimitKeys) {
    if (holder != Holder::kQos && !key.of_associations) continue;
    const std::string_view per = holder == Holder::kUser && key.per == "total" ? "user" : key.per;
    for (const std::string_view name : split(key.names, ' ')) {
      const Setting* setting = record.find(name);
      if (setting == nullptr) continue;
      MUSTER_TRY(key.measure.empty() ? add_tres(*setting, per, found, remarks)
                                     : add_limit(*setting, per, key.measure, found));
    }
  }
  if (const Setting* wall = record.find("MaxWallDurationPerJob", "MaxWall");
      wall != nullptr && !is_unset(wall->value)) {
    MUSTER_ASSIGN(found.max_time, wall->located(parse_time_limit(wall->value)));
  }
  return found;
}

std::vector<std::string_view> limit_keys(Holder holder) {
  std::vector<std::string_view> keys{"MaxWallDurationPerJob", "MaxWall"};
  for (const LimitKey& key : kLimitKeys) {
    if (holder == Holder::kQos || key.of_associations)
      std::ranges::copy(split(key.names, ' '), std::back_inserter(keys));
  }
  return keys;
}

}  // namespace muster::admin::importer
