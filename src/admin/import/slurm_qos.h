#pragma once

#include <span>

#include "admin/import/slurm_limits.h"

namespace muster::admin::importer {

struct SlurmQos {
  std::string name;
  std::string description;
  std::int64_t priority{};  // In Muster's points.
  bool preemptible{};
  Limits limits;
};

// From the QOS records among `accounting`. `settings` is slurm.conf's, which weigh their priorities.
[[nodiscard]] Result<std::vector<SlurmQos>> read_qos(std::span<const Record> accounting, const Record& settings,
                                                     Remarks& remarks);

// The QOS that a setting names. One that no record describes is declared bare, with a warning.
[[nodiscard]] std::string qos_named(std::string_view name, const Setting& source, std::vector<SlurmQos>& known,
                                    Remarks& remarks);

[[nodiscard]] std::string qos_toml(std::span<const SlurmQos> all, std::string_view default_name);

// The record's Description, if it says more than its name, as muster.toml takes it.
[[nodiscard]] std::string description_in(const Record& record);

}  // namespace muster::admin::importer
