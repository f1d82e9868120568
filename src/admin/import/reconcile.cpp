#include "admin/import/reconcile.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "base/text.h"
#include "model/config_file.h"

namespace muster::admin::importer {
namespace {

constexpr auto kDispensable = std::to_array<std::string_view>(
    {"limits.", "total.", "user.", "job.", "max_time ", "default_qos ", "default_cpus_per", "default_memory_per_gpu"});

// From "f: line 12: cause".
std::optional<std::pair<std::size_t, std::string_view>> line_and_cause(std::string_view error) {
  constexpr std::string_view kStart = "f: line ";
  if (!error.starts_with(kStart)) return std::nullopt;
  const auto [number, cause] = cut(error.substr(kStart.size()), ':');
  const auto line = parse_unsigned(number);
  if (!line || !cause) return std::nullopt;
  return std::pair(*line, trim(*cause));
}

}  // namespace

void reconcile(Translation& translation) {
  std::string& toml = translation.toml;
  while (true) {
    const Result<Config> config = parse_config(toml, "f", {.name = "localhost", .local = true});
    const auto fault = config ? std::nullopt : line_and_cause(config.error().cause);
    if (!fault) return;
    const std::string_view line = split(toml, '\n').at(fault->first - 1);
    // A list of QOS may take several lines.
    const bool is_qos_list = line.starts_with("qos = ") && line.ends_with(']');
    if (!is_qos_list && std::ranges::none_of(kDispensable, [&](std::string_view key) { return line.starts_with(key); }))
      return;
    translation.remarks.add({.origin = {.file = "muster.toml", .line = static_cast<std::uint32_t>(fault->first)},
                             .setting = std::string(line),
                             .fate = Fate::kChanged,
                             .why = fmt::format("it is commented out, as {}", fault->second),
                             .warning = true});
    toml.insert(line.data() - toml.data(), "# ");
  }
}

}  // namespace muster::admin::importer
