#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cli/step/run_step.h"
#include "model/commands.h"
#include "model/elastic.h"

namespace muster::cli {

enum class Submitter : std::uint8_t { kSbatch, kSalloc, kSrun };

// Where an option came from. A later source overrides an earlier one.
enum class Source : std::uint8_t {
  kScript,
  kEnclosingJob,  // A variable that srun finds inside a job, where it mostly describes that job.
  kVariable,
  kCommandLine,
};

// Everything that sbatch, srun or salloc was told.
struct JobOptions {
  TimePoint now;  // What --begin=now+1hour counts from.
  Submit submit;
  StepOptions step;

  // settle_request() turns these into the job's resources.
  std::vector<DeviceRequest> gres;
  std::vector<DeviceRequest> gpus;
  std::vector<DeviceRequest> gpus_per_node;
  std::vector<DeviceRequest> gpus_per_socket;
  std::vector<DeviceRequest> gpus_per_task;
  std::optional<ElasticRange> elastic_gpus;
  std::optional<Seconds> elastic_interval;
  std::uint32_t tasks_per_gpu{};
  std::uint32_t sockets_per_node{};
  bool use_min_nodes{};
  std::string node_file;

  std::string exported;
  std::string export_file;
  bool login_environment{};
  std::optional<std::vector<int>> propagated_limits;  // All of them, if absent.

  std::string clusters;
  std::optional<Seconds> immediate;
  bool help{};
  bool version{};
  bool verbose{};
  bool quiet{};

  // sbatch
  std::optional<std::string> wrap;
  std::string recipe;  // --modules
  bool parsable{};
  bool wait{};
  bool ignore_foreign_directives{};

  // srun
  std::optional<JobRef> job;
  std::optional<std::uint32_t> relative;
  bool exact{};
  bool overlap{};
  std::string prolog;
  std::string epilog;

  // salloc
  bool no_shell{};
  bool bell{};
  std::optional<int> kill_signal;

  std::map<std::string_view, Source> sources;       // Of each option that was given, by its long name.
  std::map<std::string_view, Source> list_sources;  // Of each list that further uses add to.
  std::vector<std::string> remarks;                 // For standard error: "warning: ...".

  [[nodiscard]] JobSpec& spec() { return submit.spec; }
  [[nodiscard]] Resources& resources() { return submit.spec.resources.edit(); }

  [[nodiscard]] bool inherited(std::string_view option) const {
    const auto found = sources.find(option);
    return found != sources.end() && found->second == Source::kEnclosingJob;
  }
  [[nodiscard]] bool chosen(std::string_view option) const { return sources.contains(option) && !inherited(option); }

  [[nodiscard]] bool has_task_for_each_gpu() const {
    return step.torch && !chosen("ntasks") && !chosen("ntasks-per-node") && !chosen("ntasks-per-gpu");
  }
};

}  // namespace muster::cli
