#pragma once

#include "admin/import/slurm_qos.h"

namespace muster::admin::importer {

// What Slurm's accounting database says of who may run what.
struct Accounting {
  std::vector<std::string> accounts;
  std::vector<SlurmQos> qos;
  std::string default_qos = "normal";
  std::string toml;  // [limits] and [[accounts]]. The QOS are written last, since partitions may name more.
};

// `settings` is slurm.conf's.
[[nodiscard]] Result<Accounting> read_accounting(std::span<const Record> records, const Record& settings,
                                                 Remarks& remarks);

}  // namespace muster::admin::importer
