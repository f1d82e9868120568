#include "admin/import/from_slurm.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "admin/import/accounting_file.h"
#include "admin/import/reconcile.h"
#include "admin/import/slurm_cluster.h"
#include "admin/import/slurm_partitions.h"
#include "admin/import/toml_text.h"
#include "base/files.h"
#include "base/text.h"

namespace muster::admin::importer {
namespace {

constexpr auto kUnreadNeighbours = std::to_array<std::string_view>(
    {"acct_gather.conf", "burst_buffer.conf", "cgroup.conf", "helpers.conf", "job_container.conf", "job_submit.lua",
     "mpi.conf", "oci.conf", "plugstack.conf", "slurmdbd.conf", "topology.conf", "topology.yaml"});

struct SlurmConf {
  Record settings;
  std::vector<Record> nodes;
  std::vector<Record> node_sets;
  std::vector<Record> partitions;
};

SlurmConf sort_out(std::vector<Record> records, Remarks& remarks) {
  SlurmConf conf;
  for (Record& record : records) {
    const Setting& head = record.head();
    if (head.is("NodeName")) {
      conf.nodes.push_back(std::move(record));
    } else if (head.is("NodeSet")) {
      conf.node_sets.push_back(std::move(record));
    } else if (head.is("PartitionName")) {
      conf.partitions.push_back(std::move(record));
    } else if (head.is("DownNodes")) {
      remarks.warn(head, Fate::kNoEquivalent, kHostsStartInService);
    } else if (head.is("FrontendName")) {
      remarks.add(head, Fate::kNoEquivalent, "there are no front ends: a batch script runs on its job's first host");
    } else {
      std::ranges::move(record.settings, std::back_inserter(conf.settings.settings));
    }
  }
  return conf;
}

std::string beside(std::string_view path, std::string_view name) {
  return fmt::format("{}{}", path.substr(0, path.rfind('/') + 1), name);
}

Result<GresFile> read_gres(const std::optional<std::string>& path, Remarks& remarks) {
  if (!path) return GresFile();
  MUSTER_ASSIGN(const std::vector<Record> records, read_slurm_file(*path, remarks));
  return GresFile::read(records, remarks);
}

Result<Accounting> read_accounting_files(std::span<const std::string> paths, const Record& settings, Remarks& remarks) {
  std::vector<Record> records;
  for (const std::string& path : paths) {
    MUSTER_ASSIGN(std::vector<Record> more, read_accounting_file(path));
    std::ranges::move(more, std::back_inserter(records));
  }
  return read_accounting(records, settings, remarks);
}

}  // namespace

Result<Translation> from_slurm(const std::string& path, const std::optional<std::string>& gres_path,
                               std::string_view this_host, std::span<const std::string> accounting_paths) {
  Remarks remarks;
  MUSTER_ASSIGN(std::vector<Record> records, read_slurm_file(path, remarks));
  const SlurmConf conf = sort_out(std::move(records), remarks);
  const bool is_gres = !conf.nodes.empty() && conf.nodes.front().find("Name") != nullptr;
  if (is_gres ||
      (conf.nodes.empty() && conf.partitions.empty() && !conf.settings.find("SlurmctldHost", "ControlMachine"))) {
    return fail(Errc::kBadValue, fmt::format("{} declares no controller, host or partition", in_quotes(path)),
                "name slurm.conf itself; gres.conf is found beside it, or named with --gres");
  }
  std::optional<std::string> gres_file = gres_path;
  if (!gres_file && path_exists(beside(path, "gres.conf"))) gres_file = beside(path, "gres.conf");
  MUSTER_ASSIGN(GresFile gres, read_gres(gres_file, remarks));
  MUSTER_ASSIGN(const SlurmHosts hosts, read_hosts(conf.nodes, std::move(gres), remarks));
  MUSTER_ASSIGN(const ClusterTables cluster, cluster_tables(conf.settings, hosts, this_host, remarks));
  MUSTER_ASSIGN(Accounting accounting, read_accounting_files(accounting_paths, conf.settings, remarks));
  const Sharing sharing{.settings = conf.settings, .accounting = accounting};
  MUSTER_ASSIGN(const std::string partitions,
                partitions_toml(conf.node_sets, conf.partitions, hosts, sharing, remarks));
  MUSTER_ASSIGN(const std::string scheduling, scheduling_toml(sharing, remarks));

  if (conf.partitions.empty())
    remarks.add({{path}, "", Fate::kChanged, "it has no partition, so Muster makes one of every host, named general"});
  for (const std::string_view name : kUnreadNeighbours) {
    if (!path_exists(beside(path, name))) continue;
    remarks.add({{beside(path, name)}, "", Fate::kNoEquivalent, "nothing in this file was read"});
  }
  const std::string title =
      toml_comment(fmt::format("Imported from {}{}.", path, gres_file ? " and " + *gres_file : ""));
  Translation translation{title + cluster.toml + scheduling + hosts_toml(hosts, cluster.one_machine) + partitions +
                              qos_toml(accounting.qos, accounting.default_qos) + accounting.toml,
                          std::move(remarks)};
  reconcile(translation);
  return translation;
}

}  // namespace muster::admin::importer
