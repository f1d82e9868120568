#include "pilots/slurm.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <ranges>

#include <fmt/core.h>

#include "base/files.h"
#include "base/system.h"
#include "base/text.h"
#include "launch/own_environment.h"
#include "launch/user_programs.h"
#include "pilots/site_command.h"

namespace muster::pilots {
namespace {

// The name is last and the reason before it, since only those are free text.
constexpr const char* kSqueueFields = "--Format=JobID:|,State:|,TimeLeft:|,tres-alloc:|,NodeList:|,Reason:|,Name:|";
constexpr std::size_t kSqueueColumns = 7;

constexpr auto kRunningStates =
    std::to_array<std::string_view>({"RUNNING", "SUSPENDED", "STOPPED", "SIGNALING", "RESIZING"});
constexpr auto kEndedStates =
    std::to_array<std::string_view>({"COMPLETING", "COMPLETED", "CANCELLED", "FAILED", "TIMEOUT", "PREEMPTED",
                                     "NODE_FAIL", "BOOT_FAIL", "DEADLINE", "OUT_OF_MEMORY", "REVOKED", "STAGE_OUT"});

constexpr auto kSlurmPrefixes = std::to_array<std::string_view>(
    {"SLURM_", "SLURMD_", "SBATCH_", "SALLOC_", "SRUN_", "SQUEUE_", "SCANCEL_",
     "CUDA_VISIBLE_DEVICES=", "ROCR_VISIBLE_DEVICES=", "GPU_DEVICE_ORDINAL=", "ZE_AFFINITY_MASK="});

// These say where the site's controller is, and who calls it.
constexpr auto kWaysToSlurm = std::to_array<std::string_view>({"SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_JWT"});

bool has_musters_sbatch(std::string_view folder) {
  const std::unique_ptr<char, void (*)(void*)> real(::realpath(absolute_path("sbatch", folder).c_str(), nullptr),
                                                    std::free);
  return real && base_name(real.get()) == "muster";
}

std::vector<std::string> path_without_muster() {
  std::vector<std::string> folders;
  for (const std::string_view folder : split(environment_value("PATH").value_or(launch::kDefaultPath), ':')) {
    if (folder.starts_with('/') && !has_musters_sbatch(folder)) folders.emplace_back(folder);
  }
  return folders;
}

void read_resources(std::string_view list, Sighting& sighting) {
  for (const std::string_view item : split(list, ',')) {
    const auto [name, amount] = cut(item, '=');
    if (name == "cpu") sighting.cpus = whole(std::int64_t(parse_unsigned(amount.value_or(""), UINT16_MAX).value_or(0)));
    if (name == "mem") sighting.memory = parse_memory(amount.value_or("")).value_or(Mebibytes{});
  }
}

Sighting sighting_of(std::span<const std::string_view> columns) {
  const std::string_view state = columns[1];
  Sighting sighting{.name = std::string(columns.back()), .id = std::string(columns[0]), .state = PilotState::kQueued};
  if (std::ranges::count(kEndedStates, state) > 0) {
    sighting.state = PilotState::kEnded;
    if (state != "COMPLETING") sighting.reason = state;
  } else if (std::ranges::count(kRunningStates, state) > 0) {
    sighting.state = PilotState::kRunning;
    sighting.time_left = parse_duration(columns[2]).value_or(Seconds{0});  // It is "INVALID" once it is overdue.
    read_resources(columns[3], sighting);
    sighting.node = columns[4];
  } else if (columns[5] != "None") {
    sighting.reason = columns[5];
  }
  return sighting;
}

class Slurm final : public Provider {
 public:
  explicit Slurm(const PilotRules& rules) : commands_(rules.commands), cluster_(rules.cluster) {}

  [[nodiscard]] Result<> check(const Requisition& wanted) const override {
    std::vector<std::string> arguments = sbatch_options(wanted);
    arguments.insert(arguments.end(), {"--test-only", "--wrap=true"});
    MUSTER_TRY(run("sbatch", std::move(arguments)));
    return {};
  }

  [[nodiscard]] Result<std::string> submit(const Requisition& wanted) const override {
    const std::string script = wanted.folder + "/pilot.sh";
    MUSTER_TRY(replace_file(script, "#!/bin/sh\nexec \"$@\"\n", 0600));
    std::vector<std::string> arguments = sbatch_options(wanted);
    arguments.insert(arguments.end(), {"--chdir=" + wanted.folder, fmt::format("--output={}", kLogName), script});
    arguments.insert(arguments.end(), wanted.command.begin(), wanted.command.end());
    MUSTER_ASSIGN(const std::string output, run("sbatch", std::move(arguments)));
    // A site's wrapper may print more than the id.
    const std::vector<std::string_view> lines = split(output, '\n');
    for (const std::string_view line : std::views::reverse(lines)) {
      if (const std::string_view id = cut(trim(line), ';').first; parse_unsigned(id)) return std::string(id);
    }
    return fail(Errc::kBadValue, "the site's sbatch gave no job id, but " + in_quotes(trim(output)));
  }

  [[nodiscard]] Result<std::vector<Sighting>> list(std::string_view prefix) const override {
    MUSTER_ASSIGN(const std::string output, run("squeue", {"--noheader", "--noconvert", "--all", "--states=all",
                                                           fmt::format("--user={}", ::geteuid()), kSqueueFields}));
    return parse_squeue(output, prefix);
  }

  [[nodiscard]] Result<> cancel(std::span<const std::string> ids) const override {
    std::vector<std::string> arguments{"--quiet"};
    arguments.insert(arguments.end(), ids.begin(), ids.end());
    if (!ids.empty()) MUSTER_TRY(run("scancel", std::move(arguments)));
    return {};
  }

 private:
  [[nodiscard]] Result<std::string> run(std::string_view name, std::vector<std::string> arguments) const {
    MUSTER_ASSIGN(const std::string folder, commands_.empty() ? find_slurm_commands() : commands_);
    if (has_musters_sbatch(folder)) {
      return fail(Errc::kBadValue, fmt::format("the commands in {} are Muster's own", in_quotes(folder)),
                  "give the folder of the site's as commands under [pilots]");
    }
    Environment environment = launch::own_environment();
    remove_slurm_variables(environment);
    environment.unset("MUSTER_HOME");
    if (!cluster_.empty()) environment.set("SLURM_CLUSTERS", cluster_);
    environment.set("PATH", join(path_without_muster(), ":"));  // For a site's wrapper that calls the real one.
    arguments.insert(arguments.begin(), absolute_path(name, folder));
    return run_site_command(std::move(arguments), environment);
  }

  std::string commands_;
  std::string cluster_;
};

}  // namespace

std::unique_ptr<Provider> Provider::of(const PilotRules& rules) { return std::make_unique<Slurm>(rules); }

Result<std::string> find_slurm_commands() {
  for (const std::string& folder : path_without_muster()) {
    if (::access(absolute_path("sbatch", folder).c_str(), X_OK) == 0) return folder;
  }
  return fail(Errc::kNotFound, "there is no sbatch on PATH but Muster's own",
              "load the site's module for Slurm, or name the folder of its commands");
}

std::vector<std::string> sbatch_options(const Requisition& wanted) {
  const PilotTerms& terms = wanted.terms;
  const PilotSize size = terms.size_of_pilot(wanted.with_gpus);
  std::vector<std::string> options = terms.options;
  options.insert(options.end(),
                 {"--parsable", "--job-name=" + wanted.name, "--nodes=1", "--ntasks=1",
                  fmt::format("--cpus-per-task={}", count_of(size.cpus)), fmt::format("--mem={}M", size.memory.value),
                  "--time=" + format_padded_duration(terms.time), "--no-requeue", "--export=ALL"});
  if (size.gpus > 0)
    options.push_back(fmt::format("--gres=gpu:{}{}{}", size.gpu_type, size.gpu_type.empty() ? "" : ":", size.gpus));
  const bool goes_apart = wanted.with_gpus && !terms.gpu_partition.empty();
  for (const auto& [flag, value] : {std::pair("--account=", terms.account), std::pair("--qos=", terms.qos),
                                    std::pair("--partition=", goes_apart ? terms.gpu_partition : terms.partition)}) {
    if (!value.empty()) options.push_back(flag + value);
  }
  return options;
}

std::vector<Sighting> parse_squeue(std::string_view output, std::string_view prefix) {
  std::vector<Sighting> sightings;
  for (const std::string_view line : split(output, '\n')) {
    std::vector<std::string_view> columns = split(trim(line), '|');
    if (columns.size() <= kSqueueColumns) continue;
    columns.pop_back();  // Each ends with the separator.
    for (std::string_view& column : columns) column = trim(column);
    if (columns.back().starts_with(prefix) && parse_unsigned(columns.front()))
      sightings.push_back(sighting_of(columns));
  }
  return sightings;
}

void remove_slurm_variables(Environment& environment) {
  for (const std::string& entry : environment.entries()) {
    const std::string_view name = cut(entry, '=').first;
    const auto starts_it = [&](std::string_view prefix) { return entry.starts_with(prefix); };
    if (std::ranges::any_of(kSlurmPrefixes, starts_it) && std::ranges::count(kWaysToSlurm, name) == 0)
      environment.unset(name);
  }
}

}  // namespace muster::pilots
