#include "modules/advice/surroundings.h"

#include <algorithm>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "base/files.h"
#include "base/text.h"
#include "modules/interpreters/subprocess.h"

namespace muster::modules {
namespace {

using Json = nlohmann::json;

Result<std::string> ask_cluster(const Context& context, std::vector<std::string> command) {
  MUSTER_ASSIGN(const std::string programs, program_folder());
  command.front() = absolute_path(command.front(), programs);
  ByName<std::string> variables = context.environment().all();
  std::erase_if(variables, [](const auto& variable) { return variable.first.starts_with("SINFO_"); });
  MUSTER_ASSIGN(ProgramOutput output, output_of(std::move(command), variables));
  if (output.succeeded) return std::move(output.text);
  return fail(Errc::kUnreachable, "cannot ask the cluster about its partitions",
              "run this on one of the cluster's hosts, or leave out --partition");
}

// `table` has a line "PARTITION HOST" for each pair.
Result<std::vector<std::string_view>> hosts_of(const std::string& partition, std::string_view table) {
  std::vector<std::string_view> hosts;
  std::vector<std::string> names;
  for (const std::string_view line : split(table, '\n')) {
    const auto [name, host] = cut(line, ' ');
    if (host && name == partition) hosts.push_back(*host);
    if (host && std::ranges::count(names, name) == 0) names.emplace_back(name);
  }
  if (!hosts.empty()) return hosts;
  return fail(Errc::kNotFound, fmt::format("there is no partition {} with hosts", in_quotes(partition)),
              "the partitions are " + some_of(names));
}

std::string json_text(const Json& object, const char* key) {
  const auto found = object.find(key);
  return found != object.end() && found->is_string() ? found->get<std::string>() : "";
}

const Json& json_list(const Json& object, const char* key) {
  static const Json none = Json::array();
  const auto found = object.find(key);
  return found != object.end() && found->is_array() ? *found : none;
}

std::vector<solver::Gpu> nvidia_gpus(const Json& view, std::span<const std::string_view> hosts) {
  std::vector<solver::Gpu> gpus;
  for (const Json& host : json_list(view, "hosts")) {
    const std::string name = json_text(host, "name");
    if (std::ranges::count(hosts, name) == 0) continue;
    for (const Json& device : json_list(host, "devices")) {
      const std::string driver = json_text(device, "driver");
      const auto [vendor, version] = cut(driver, ' ');
      if (vendor == "nvidia")
        gpus.push_back({name, std::string(version.value_or("")), json_text(device, "compute_capability")});
    }
  }
  return gpus;
}

void warn_of_gaps(Context& context, const Partition& partition) {
  const auto unknown = std::ranges::find_if(
      partition.gpus, [](const solver::Gpu& gpu) { return gpu.driver.empty() || gpu.capability.empty(); });
  if (partition.gpus.empty()) {
    context.warn(fmt::format("no host of the partition {} reports an NVIDIA driver, so it rules nothing out",
                             in_quotes(partition.name)));
  } else if (unknown != partition.gpus.end()) {
    context.warn(fmt::format("the {} of a GPU on {} is not known, and is not checked",
                             unknown->driver.empty() ? "driver's version" : "compute capability", unknown->host));
  }
}

}  // namespace

Result<Surroundings> surroundings_of(Context& context) {
  Surroundings surroundings{.targets = split_list(join(context.options.purposes, ","))};
  const std::vector<std::string> partitions = split_list(join(context.options.partition, ","));
  if (surroundings.targets.empty() != context.options.purposes.empty() ||
      partitions.empty() != context.options.partition.empty())
    return fail(Errc::kBadValue, "--for and --partition each need a name");
  if (partitions.empty()) return surroundings;

  MUSTER_ASSIGN(const std::string table, ask_cluster(context, {"sinfo", "--noheader", "--Node", "--format=%R %N"}));
  MUSTER_ASSIGN(const std::string text, ask_cluster(context, {"muster", "top", "--json"}));
  const Json view = Json::parse(text, nullptr, false);
  if (!view.is_object()) return fail(Errc::kSystem, "`muster top --json` gave no JSON");
  for (const std::string& name : partitions) {
    MUSTER_ASSIGN(const std::vector<std::string_view> hosts, hosts_of(name, table));
    surroundings.partitions.push_back({name, nvidia_gpus(view, hosts)});
    warn_of_gaps(context, surroundings.partitions.back());
  }
  return surroundings;
}

}  // namespace muster::modules
