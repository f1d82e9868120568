#include "sim/pods.h"

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "base/limits.h"
#include "model/config_entry.h"

namespace muster::sim {
namespace {

constexpr std::uint64_t kMostGpus = 1024;

// A spreadsheet may have put fields in quotes.
std::vector<std::string_view> fields_of(std::string_view line) {
  std::vector<std::string_view> fields;
  bool is_quoted = false;
  std::size_t start = 0;
  for (std::size_t at = 0; at <= line.size(); ++at) {
    if (at < line.size() && line[at] == '"') is_quoted = !is_quoted;
    if (at < line.size() && (is_quoted || line[at] != ',')) continue;
    std::string_view field = trim(line.substr(start, at - start));
    if (field.size() >= 2 && field.starts_with('"') && field.ends_with('"')) field = field.substr(1, field.size() - 2);
    fields.push_back(field);
    start = at + 1;
  }
  return fields;
}

struct Row {
  std::span<const std::string_view> header;
  std::vector<std::string_view> fields;

  // Empty if there is no such column.
  [[nodiscard]] std::string_view text(std::string_view column) const {
    const auto found = std::ranges::find(header, column);
    return found == header.end() ? "" : fields[found - header.begin()];
  }

  [[nodiscard]] Result<std::uint32_t> number(std::string_view column, std::uint64_t most) const {
    if (const auto value = parse_unsigned(text(column), most)) return static_cast<std::uint32_t>(*value);
    return fail(Errc::kBadValue, fmt::format("{} is {}", column, in_quotes(text(column))),
                fmt::format("give a whole number from 0 to {}", most));
  }
};

Result<> for_each_row(const TraceFile& file, std::string_view columns, const auto& take) {
  std::vector<std::string_view> header;
  bool any = false;
  MUSTER_TRY(file.for_each_line([&](std::string_view line) -> Result<> {
    if (header.empty()) {
      header = fields_of(line);
      for (const std::string_view column : split(columns, ',')) {
        if (std::ranges::count(header, column) > 0) continue;
        return fail(Errc::kBadValue, fmt::format("the header has no column {}", column),
                    fmt::format("the first line must name these, with commas between: {}", columns));
      }
      return {};
    }
    const Row row{.header = header, .fields = fields_of(line)};
    any = true;
    if (row.fields.size() == header.size()) return take(row);
    return fail(Errc::kBadValue, fmt::format("it has {} fields, and the header {}", row.fields.size(), header.size()),
                "mend the line, or remove it");
  }));
  if (any) return {};
  return fail(Errc::kBadValue, file.name + " has no rows", fmt::format("give a table with the columns {}", columns));
}

Result<> check_model(std::string_view model) {
  if (is_name(model)) return {};
  return fail(Errc::kBadValue, in_quotes(model) + " is not the name of a GPU model", "use letters, digits and . _ -");
}

Result<HostConfig> read_node(const Row& row) {
  MUSTER_ASSIGN(const std::uint32_t cpus, row.number("cpu_milli", limits::kCount));
  MUSTER_ASSIGN(const std::uint32_t memory, row.number("memory_mib", UINT32_MAX));
  MUSTER_ASSIGN(const std::uint32_t gpus, row.number("gpu", kMostGpus));
  if (cpus == 0 || memory == 0) return fail(Errc::kBadValue, "the node has no CPU or no memory", "remove the line");
  const std::string model(row.text("model"));
  HostConfig host{.name = std::string(row.text("sn")),
                  .cpus = whole(cpus),
                  .memory = {memory},
                  .devices = std::vector(gpus, Device{.kind = std::string(kGpu), .type = model}),
                  .shards_per_gpu = kWhole.value};
  if (model.empty()) return host;
  MUSTER_TRY(check_model(model));
  host.features.push_back(model);
  return host;
}

Result<Pod> read_pod(const Row& row) {
  MUSTER_ASSIGN(const std::uint32_t cpus, row.number("cpu_milli", limits::kCount));
  MUSTER_ASSIGN(const std::uint32_t memory, row.number("memory_mib", UINT32_MAX));
  MUSTER_ASSIGN(const std::uint32_t gpus, row.number("num_gpu", kMostGpus));
  MUSTER_ASSIGN(const std::uint32_t part, row.number("gpu_milli", kWhole.value));
  const bool shares = part < kWhole.value;
  if ((gpus > 0 && part == 0) || (gpus > 1 && shares)) {
    return fail(Errc::kBadValue, fmt::format("num_gpu is {} and gpu_milli is {}", gpus, part),
                "a pod has whole GPUs, with gpu_milli 1000, or a part of one");
  }
  for (const std::string_view model : split(row.text("gpu_spec"), '|')) MUSTER_TRY(check_model(model));
  Pod pod{.resources = {.min_nodes = 1,
                        .max_nodes = 1,
                        .cpus_per_task = cpus,
                        .memory = {.scope = MemoryScope::kPerNode, .amount = {std::max(memory, 1U)}},  // 0 means all.
                        .constraint = std::string(row.text("gpu_spec"))},
          .gpus = Milli{part} * gpus};
  if (gpus > 0)
    pod.resources.devices.push_back({.kind = std::string(shares ? kShard : kGpu), .count = shares ? part : gpus});
  return pod;
}

}  // namespace

Result<std::vector<HostConfig>> parse_nodes(const TraceFile& file) {
  std::vector<HostConfig> hosts;
  std::set<std::string> names;
  MUSTER_TRY(for_each_row(file, "sn,cpu_milli,memory_mib,gpu", [&](const Row& row) -> Result<> {
    MUSTER_ASSIGN(hosts.emplace_back(), read_node(row));
    if (hosts.size() > limits::kHostlistNames)
      return fail(Errc::kTooLarge, fmt::format("a cluster may have {} hosts", limits::kHostlistNames), "list fewer");
    if (names.insert(hosts.back().name).second) return {};
    return fail(Errc::kBadValue, fmt::format("the node {} is listed twice", in_quotes(hosts.back().name)),
                "remove one");
  }));
  if (std::ranges::any_of(hosts, [](const HostConfig& host) { return !host.devices.empty(); })) return hosts;
  return fail(Errc::kBadValue, fmt::format("no node in {} has a GPU", file.name),
              "the experiment is about packing GPUs");
}

Result<std::vector<Pod>> parse_pods(const TraceFile& file) {
  std::vector<Pod> pods;
  MUSTER_TRY(for_each_row(file, "cpu_milli,memory_mib,num_gpu,gpu_milli", [&](const Row& row) -> Result<> {
    MUSTER_ASSIGN(pods.emplace_back(), read_pod(row));
    return {};
  }));
  if (std::ranges::any_of(pods, [](const Pod& pod) { return pod.gpus > Milli{}; })) return pods;
  return fail(Errc::kBadValue, fmt::format("no pod in {} asks for a GPU", file.name),
              "the experiment is about packing GPUs");
}

}  // namespace muster::sim
